#include "common/base/thread.hpp"

#include <exception>

#include "common/base/log.hpp"
#include "common/base/pause.hpp"

namespace tbhub {
namespace {

constexpr Duration kLoopRestartDelay = std::chrono::seconds(1);

/// Returns false if `body` threw.
bool run_logging_errors(const char* name, const ThreadBody& body, const std::stop_token& stop) {
  try {
    body(stop);
    return true;
  } catch (const std::exception& error) {
    log::error("{} failed: {}", name, error.what());
    return false;
  }
}

}  // namespace

std::jthread start_thread(const char* name, ThreadBody body) {
  return std::jthread(
      [name, run = std::move(body)](const std::stop_token& stop) { run_logging_errors(name, run, stop); });
}

std::jthread start_loop(const char* name, ThreadBody body) {
  return std::jthread([name, run = std::move(body)](const std::stop_token& stop) {
    while (!run_logging_errors(name, run, stop) && pause(stop, kLoopRestartDelay)) {
    }
  });
}

}  // namespace tbhub
