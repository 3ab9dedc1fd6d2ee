#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "common/base/time.hpp"

namespace tbhub {

/// Sleeps, unless asked to stop. Returns whether to go on.
inline bool pause(const std::stop_token& stop, Duration duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace tbhub
