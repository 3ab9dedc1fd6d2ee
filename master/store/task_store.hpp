#pragma once

#include <optional>

#include "master/model/changes.hpp"
#include "master/store/database.hpp"

namespace tbhub::master {

/// The scheduler's durable state, for one thread. It holds the lock that keeps a second master out.
class StateStore {
 public:
  /// Takes the lock, and brings the schema up to date.
  explicit StateStore(DatabaseConfig config);

  std::string cluster_id();
  std::vector<Board> load_boards();
  std::vector<Agent> load_agents();
  /// All or nothing. After a failure, whose outcome may be unknown, call it again with the same changes.
  void commit(const Changes& changes);

  /// Takes the lock again if the database has dropped it.
  void keep_lock() { connection(); }

 private:
  Connection& connection();

  DatabaseConfig config_;
  std::optional<Connection> connection_;
  /// Names the server process that last held the lock for us.
  std::string backend_;
};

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

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
