#pragma once

#include <memory>
#include <optional>
#include <set>

#include "common/base/mutex.hpp"
#include "common/base/time.hpp"
#include "common/base/worker_pool.hpp"

namespace tbhub::agent {

/// Runs timers' callbacks when they are due, on shared threads. Any thread may call the pool, and only `run`
/// blocks.
class TimerPool {
 public:
  /// Does some work, and returns when it should run again, or nothing to end the timer.
  using Callback = std::function<std::optional<Time>()>;
  struct Timer;
  using TimerPtr = std::shared_ptr<Timer>;

  TimerPool(std::size_t max_threads, std::size_t max_threads_per_owner)
      : workers_(max_threads, SIZE_MAX, max_threads_per_owner) {}

  /// The new timer does not fire until it is scheduled.
  static TimerPtr make_timer(Callback callback);
  /// Says whose share of the threads the timer uses, unless its callback has already begun.
  void set_owner(const TimerPtr& timer, std::string owner);
  /// Makes the timer fire by `due` at the latest. Its callback never runs twice at once.
  void schedule(const TimerPtr& timer, Time due);

  /// Fires timers until it is stopped, and then waits for the callbacks that are running.
  void run(const std::stop_token& stop);

 private:
  [[nodiscard]] Time first_due() const REQUIRES(mutex_);
  void submit(const TimerPtr& timer) REQUIRES(mutex_);
  void fire(const TimerPtr& timer);

  Mutex mutex_;
  Condition changed_;
  /// The timers that are not due yet.
  std::set<std::pair<Time, TimerPtr>> waiting_ GUARDED_BY(mutex_);
  WorkerPool workers_;
};

}  // namespace tbhub::agent
