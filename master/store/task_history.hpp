#pragma once

#include <optional>

#include "master/model/board.hpp"
#include "master/store/database.hpp"

namespace tbhub::master {

struct LogFilter {
  Strings agent_ids;
  Strings allocation_ids;
  /// Such as `info`.
  Strings levels;
  /// `master` or `agent`.
  Strings sources;
  std::optional<Time> before;
  std::optional<Time> after;
};

/// Lines with numbers above `above` and up to `through`.
struct LogRange {
  std::int64_t above = 0;
  std::int64_t through = 0;
  std::int64_t limit = 0;
  bool newest_first = false;
};

/// What only the database remembers of a task.
class TaskHistory {
 public:
  explicit TaskHistory(ConnectionPool& pool) : pool_(pool) {}
  /// Newest first.
  std::vector<Allocation> allocations(const std::string& task_id);
  std::vector<TaskLog> logs(const std::string& task_id, const LogFilter& filter, const LogRange& range);
  /// In batches. Left to a deletion of their boards, long logs would hold up the scheduler for too long.
  void clear_logs(const Strings& task_ids);
  /// Deletes some of the log lines and past allocations from before then. Returns whether it found any.
  bool prune(Time before);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
