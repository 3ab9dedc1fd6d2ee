#pragma once

#include <thread>

#include "agent/app/agent.hpp"
#include "common/base/setting.hpp"

/// What `tbhub dev` shares with the commands that run a master or an agent.
namespace tbhub::cli {

void warn_of_ignored_keys(const Setting& document);

/// Runs an agent on a thread. If the agent fails, the program is told to stop, and `finish` throws the cause.
class AgentThread {
 public:
  explicit AgentThread(agent::Config config);
  /// Stops the agent, and waits for it.
  void finish();

 private:
  void run(const std::stop_token& stop);

  agent::Agent agent_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace tbhub::cli
