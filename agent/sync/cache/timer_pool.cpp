#include "agent/sync/cache/timer_pool.hpp"

#include <utility>

#include "common/base/check.hpp"
#include "common/base/log.hpp"

namespace tbhub::agent {

namespace {

constexpr Duration kCallbackRetryDelay = 1s;

}  // namespace

/// The pool's mutex guards all members but the callback, which never changes.
struct TimerPool::Timer {
  Callback callback;
  std::string owner;
  Time due = Time::max();
  /// True while the workers have the timer, and after its end.
  bool is_submitted = false;
  /// True while the workers have the timer but have not begun its callback.
  bool is_queued = false;
};

TimerPool::TimerPtr TimerPool::make_timer(Callback callback) {
  return std::make_shared<Timer>(Timer{std::move(callback)});
}

void TimerPool::set_owner(const TimerPtr& timer, std::string owner) {
  const Lock lock(mutex_);
  timer->owner = std::move(owner);
  if (timer->is_queued) submit(timer);
}

void TimerPool::submit(const TimerPtr& timer) {
  timer->is_submitted = timer->is_queued = workers_.submit({timer->owner}, [this, timer] { fire(timer); });
}

void TimerPool::schedule(const TimerPtr& timer, Time due) {
  const Lock lock(mutex_);
  if (due >= timer->due) return;
  waiting_.erase({std::exchange(timer->due, due), timer});
  if (timer->is_submitted) return;
  waiting_.emplace(due, timer);
  changed_.notify_one();
}

Time TimerPool::first_due() const { return waiting_.empty() ? Time::max() : waiting_.begin()->first; }

void TimerPool::run(const std::stop_token& stop) {
  Lock lock(mutex_);

  while (!stop.stop_requested()) {
    if (const Time due = first_due(); due > now()) {
      changed_.wait_for(lock, stop, std::min<Duration>(due - now(), 1h),
                        [&]() REQUIRES(mutex_) { return first_due() < due; });
      continue;
    }
    const TimerPtr timer = waiting_.extract(waiting_.begin()).value().second;
    // A timer never waits while it is submitted, so its callback never runs twice at once.
    CHECK(!timer->is_submitted);
    timer->due = Time::max();
    submit(timer);
  }
  lock.unlock();
  workers_.stop();
}

void TimerPool::fire(const TimerPtr& timer) {
  Lock lock(mutex_);
  // A timer that has changed owners is queued for both, and fires for the first.
  if (!std::exchange(timer->is_queued, false)) return;
  lock.unlock();
  std::optional<Time> next;
  try {
    next = timer->callback();
  } catch (const std::exception& error) {
    log::error("a timer's callback failed, and will run again: {}", error.what());
    next = now() + kCallbackRetryDelay;
  }
  if (!next) return;
  lock.lock();
  timer->is_submitted = false;
  timer->due = std::min(timer->due, *next);
  waiting_.emplace(timer->due, timer);
  changed_.notify_one();
}

}  // namespace tbhub::agent
