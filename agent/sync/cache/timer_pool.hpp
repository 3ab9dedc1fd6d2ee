#pragma once

#include <memory>
#include <optional>
#include <set>

#include "common/base/mutex.hpp"
#include "common/base/time.hpp"
#include "common/base/worker_pool.hpp"

namespace tbhub::agent {

/// Runs recurring jobs when they are due, on shared threads. Any thread may call it, and only `run` blocks.
class TimerPool {
 public:
  /// Does some of a job's work, and returns when more is due, or nothing if the job is over.
  using Callback = std::function<std::optional<Time>()>;
  struct Timer;
  using TimerPtr = std::shared_ptr<Timer>;

  TimerPool(std::size_t max_threads, std::size_t max_threads_per_owner)
      : workers_(max_threads, SIZE_MAX, max_threads_per_owner) {}

  /// It does not run until that is requested.
  static TimerPtr make_timer(Callback callback);
  /// Whose threads its steps take, unless they have begun.
  void set_owner(const TimerPtr& timer, std::string owner);
  /// Has the job take a step by then at the latest. It takes only one at a time.
  void schedule(const TimerPtr& timer, Time due);

  /// Hands out steps until it is stopped, and then waits for those under way.
  void run(const std::stop_token& stop);

 private:
  [[nodiscard]] Time first_due() const REQUIRES(mutex_);
  void submit(const TimerPtr& timer) REQUIRES(mutex_);
  void fire(const TimerPtr& timer);

  Mutex mutex_;
  Condition changed_;
  /// The jobs that wait for their time.
  std::set<std::pair<Time, TimerPtr>> waiting_ GUARDED_BY(mutex_);
  WorkerPool workers_;
};

}  // namespace tbhub::agent
