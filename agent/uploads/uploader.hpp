#pragma once

#include <map>

#include "agent/stores/bucket.hpp"
#include "agent/uploads/event_parts.hpp"
#include "agent/uploads/walk.hpp"

namespace tbhub::agent {

/// Copies what a job writes in local folders to a store while it runs. What the job deletes stays there.
class Uploader {
 public:
  struct Target {
    Path folder;
    std::shared_ptr<Bucket> bucket;
  };
  struct Problem {
    std::string text;
    /// The store is down or busy, as opposed to refusing.
    bool may_pass = false;
  };
  /// Is told of each new trouble once, on the uploader's threads.
  using Warn = std::function<void(const std::string&)>;

  Uploader(std::vector<Target> targets, Warn warn);

  /// For when the job has ended: sends all that is left. It may be repeated.
  std::optional<Problem> finish(const std::stop_token& stop);
  /// The size of the job's files at the last look.
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  /// What tells one state of a file from another.
  using Version = std::tuple<ino_t, std::int64_t, std::int64_t, std::int64_t>;
  struct Progress {
    Version seen;
    Version sent;
    EventParts parts;
  };
  /// Event files have one, so that no curve waits for a checkpoint.
  struct Lane {
    bool takes_events = false;
    std::map<std::string, Progress> files;
    std::optional<Problem> problem;
  };

  void work(Lane& lane, const std::stop_token& stop);
  void pass(Lane& lane, bool is_last, const std::stop_token& stop);
  static void send(const FoundFile& found, Progress& progress, bool in_parts, Bucket& bucket,
                   const std::stop_token& stop);

  std::vector<Target> targets_;
  Warn warn_;
  std::atomic<std::int64_t> bytes_ = 0;
  std::atomic<bool> has_told_of_limits_ = false;
  Lane events_{.takes_events = true};
  Lane others_;
  std::vector<std::jthread> threads_;
};

}  // namespace tbhub::agent
