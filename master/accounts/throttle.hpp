#pragma once

#include <map>
#include <set>
#include <string>

#include "common/base/mutex.hpp"
#include "common/base/time.hpp"

namespace tbhub::master {

/// Allows each key a burst of tries, and then one more with each interval.
class Throttle {
 public:
  Throttle(int burst, Duration interval) : burst_(burst), interval_(interval) {}

  /// Counts a try. Past the limit, throws an `Error` that says how long to wait.
  void charge(const std::string& key, Time time);
  /// Takes back a try that succeeded.
  void refund(const std::string& key);

 private:
  void set(const std::string& key, Time clear_at) REQUIRES(mutex_);

  int burst_;
  Duration interval_;
  Mutex mutex_;
  /// When each key's count will be back at zero, indexed by key and by time.
  std::map<std::string, Time> clear_at_ GUARDED_BY(mutex_);
  std::set<std::pair<Time, std::string>> order_ GUARDED_BY(mutex_);
};

/// No throttle goes by a name alone, because a stranger could use it up and lock that user out.
struct LoginThrottles {
  Throttle by_name_and_address{10, 30s};
  Throttle by_address{100, 3s};
};

}  // namespace tbhub::master
