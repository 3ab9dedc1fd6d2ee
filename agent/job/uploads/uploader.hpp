#pragma once

#include <map>

#include "agent/job/uploads/event_parts.hpp"
#include "agent/job/uploads/walk.hpp"
#include "agent/sync/stores/bucket.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// Copies what a job writes in local folders to a store while the job runs. A file that the job deletes stays
/// in the store.
class Uploader {
 public:
  struct Target {
    Path folder;
    std::shared_ptr<Bucket> bucket;
  };
  struct Problem {
    std::string text;
    /// True if a retry may succeed, as when the store is down or busy.
    bool is_transient = false;
  };
  /// Is called once for each new problem, on the uploader's threads.
  using Warn = std::function<void(const std::string&)>;

  /// The uploader sends nothing past `max_bytes`. It makes the folder `checkpoints` for notes on its
  /// progress.
  Uploader(std::vector<Target> targets, Path checkpoints, std::int64_t max_bytes, Warn warn);

  /// Replaces the targets by the same folders with other credentials.
  void set_targets(std::vector<Target> targets);

  /// Sends all that is left once the job has ended. The call may be repeated.
  std::optional<Problem> finish(const std::stop_token& stop);
  /// Returns whether the job's files were too large or too many at the last pass.
  [[nodiscard]] bool is_overfull() const { return is_overfull_; }

 private:
  /// A file's inode, size and modification time.
  using Version = std::tuple<ino_t, std::int64_t, std::int64_t, std::int64_t>;
  struct Progress {
    Version seen;
    Version sent;
    /// Only an event file has parts.
    std::optional<EventParts> parts;
  };
  /// Event files have a worker of their own, so that no curve waits for a checkpoint.
  struct Worker {
    bool takes_events = false;
    std::map<std::string, Progress> files;
    std::optional<Problem> problem;
  };

  void work(Worker& worker, const std::stop_token& stop);
  void pass(Worker& worker, bool is_last, const std::stop_token& stop);
  void send(const FoundFile& found, Progress& progress, const Target& target,
            const std::stop_token& stop) const;

  Mutex mutex_;
  std::vector<Target> targets_ GUARDED_BY(mutex_);
  Path checkpoints_;
  std::int64_t max_bytes_;
  Warn warn_;
  std::atomic<bool> is_overfull_ = false;
  Worker events_{.takes_events = true};
  Worker others_;
  std::vector<std::jthread> threads_;
};

}  // namespace tbhub::agent
