#include "cli/services/service.hpp"

#include <unistd.h>
#include <csignal>

#include "common/base/log.hpp"
#include "common/base/thread.hpp"

namespace tbhub::cli {

void warn_of_ignored_keys(const Setting& document) {
  const Strings& keys = document.ignored();
  if (!keys.empty()) log::warning("these keys have no effect in tbhub: {}", join(keys, ", "));
}

AgentThread::AgentThread(agent::Config config)
    : agent_(std::move(config)),
      thread_(start_thread("the agent", std::bind_front(&AgentThread::run, this))) {}

void AgentThread::run(const std::stop_token& stop) {
  try {
    agent_.run(stop);
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    kill(getpid(), SIGTERM);
  }
}

void AgentThread::finish() {
  thread_ = {};
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tbhub::cli
