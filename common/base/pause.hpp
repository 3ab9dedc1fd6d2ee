#pragma once

#include <stop_token>

#include "common/base/mutex.hpp"
#include "common/base/time.hpp"

namespace tbhub {

/// Sleeps until the time is up or a stop is requested. Returns false if a stop was requested.
inline bool pause(const std::stop_token& stop, Duration duration) {
  Mutex mutex;
  Lock lock(mutex);
  Condition().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace tbhub
