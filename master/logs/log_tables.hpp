#pragma once

#include <optional>

#include "master/core/database/connection.hpp"
#include "master/core/model/task.hpp"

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
  bool newest_first = false;

  [[nodiscard]] bool empty() const { return above >= through; }
  /// Makes a line that has been read the next one again.
  void resume_at(std::int64_t number) { newest_first ? through = number : above = number - 1; }
};

/// Lines of one allocation, on their way into the database.
struct LogBatch {
  std::string task_id;
  int allocation = 0;
  /// Never empty.
  std::vector<protocol::LogLine> lines;
  /// The allocation's log keeps this much of its beginning, and as much of its end.
  std::int64_t kept_bytes = 0;
};

/// The tables of tasks' logs. A batch shows only once the scheduler has given its lines their numbers.
class LogTables {
 public:
  explicit LogTables(ConnectionPool& pool) : pool_(pool) {}

  /// Takes at most one batch of each allocation. Returns their keys, with 0 where the task is gone.
  std::vector<std::int64_t> add(const std::vector<LogBatch>& batches);
  /// Drops what lies between the beginning and the end that are kept, now that `batch` has been given `key`.
  void drop_middle(const LogBatch& batch, std::int64_t key);

  /// Returns the matching lines of a first part of the range, and takes that part off it. The part ends with
  /// the batch that brings its text to `bytes`.
  std::vector<TaskLog> read_some(const std::string& task_id, const LogFilter& filter, LogRange& range,
                                 std::int64_t bytes);
  /// The number above which the last `count` lines up to `through` lie.
  std::int64_t start_of_tail(const std::string& task_id, std::int64_t through, std::int64_t count);

  /// Deletes the tasks' logs in steps. Deleted with their tasks, long logs would hold up the scheduler for
  /// too long.
  void clear(const Strings& task_ids);
  /// Deletes some of the lines from before then. Returns whether it found any.
  bool prune(Time before);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
