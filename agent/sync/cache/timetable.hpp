#pragma once

#include <memory>
#include <optional>
#include <set>

#include "common/base/time.hpp"
#include "common/base/worker_pool.hpp"

namespace tbhub::agent {

/// Runs recurring jobs when they are due, on shared threads. Any thread may call it, and only `run` blocks.
class Timetable {
 public:
  /// Does some of a job's work, and returns when more is due, or nothing if the job is over.
  using Step = std::function<std::optional<Time>()>;
  struct Job;
  using JobPtr = std::shared_ptr<Job>;

  Timetable(std::size_t max_threads, std::size_t max_threads_per_owner)
      : workers_(max_threads, SIZE_MAX, max_threads_per_owner) {}

  /// It does not run until that is requested.
  static JobPtr make_job(Step step);
  /// Whose threads its steps take, unless they have begun.
  void set_owner(const JobPtr& job, std::string owner);
  /// Has the job take a step by then at the latest. It takes only one at a time.
  void request(const JobPtr& job, Time due);

  /// Hands out steps until it is stopped, and then waits for those under way.
  void run(const std::stop_token& stop);

 private:
  /// Needs the mutex held.
  void submit(const JobPtr& job);
  void take_step(const JobPtr& job);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// The jobs that wait for their time.
  std::set<std::pair<Time, JobPtr>> waiting_;
  WorkerPool workers_;
};

}  // namespace tbhub::agent
