#pragma once

#include "master/core/database/connection.hpp"
#include "master/core/model/task.hpp"

namespace tbhub::master {

/// What is kept of tasks apart from the scheduler's commits.
class TaskHistory {
 public:
  /// When boards were last used.
  using Activity = std::vector<std::pair<std::string, Time>>;

  explicit TaskHistory(ConnectionPool& pool) : pool_(pool) {}

  /// Returns the newest first.
  std::vector<Allocation> allocations(const std::string& task_id);
  /// Deletes some of the past allocations from before then. Returns whether it found any.
  bool prune(Time before);

  void save_activity(const Activity& activity);
  Activity activity(const Strings& board_ids);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
