#include "agent/sync/cache/timetable.hpp"

#include <utility>

namespace tbhub::agent {

struct Timetable::Job {
  Step step;
  std::string owner;
  Time due = Time::max();
  /// It is with the workers, or over.
  bool is_taken = false;
  /// It is with the workers, and none has begun its step.
  bool is_queued = false;
};

Timetable::JobPtr Timetable::make_job(Step step) { return std::make_shared<Job>(Job{std::move(step)}); }

void Timetable::set_owner(const JobPtr& job, std::string owner) {
  const std::lock_guard lock(mutex_);
  job->owner = std::move(owner);
  if (job->is_queued) submit(job);
}

void Timetable::submit(const JobPtr& job) {
  job->is_taken = job->is_queued = workers_.submit({job->owner}, [this, job] { take_step(job); });
}

void Timetable::request(const JobPtr& job, Time due) {
  const std::lock_guard lock(mutex_);
  if (due >= job->due) return;
  waiting_.erase({std::exchange(job->due, due), job});
  if (job->is_taken) return;
  waiting_.emplace(due, job);
  changed_.notify_one();
}

void Timetable::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto first_due = [this] { return waiting_.empty() ? Time::max() : waiting_.begin()->first; };
  while (!stop.stop_requested()) {
    if (const Time due = first_due(); due > now()) {
      changed_.wait_for(lock, stop, std::min<Duration>(due - now(), 1h), [&] { return first_due() < due; });
      continue;
    }
    const JobPtr job = waiting_.extract(waiting_.begin()).value().second;
    job->due = Time::max();
    submit(job);
  }
  lock.unlock();
  workers_.stop();
}

void Timetable::take_step(const JobPtr& job) {
  std::unique_lock lock(mutex_);
  // A step that has changed owners is queued for both.
  if (!std::exchange(job->is_queued, false)) return;
  lock.unlock();
  const std::optional<Time> next = job->step();
  if (!next) return;
  lock.lock();
  job->is_taken = false;
  job->due = std::min(job->due, *next);
  waiting_.emplace(job->due, job);
  changed_.notify_one();
}

}  // namespace tbhub::agent
