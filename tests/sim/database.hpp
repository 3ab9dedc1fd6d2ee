#pragma once

#include <functional>

#include "master/core/model/changes.hpp"
#include "master/core/model/lease.hpp"

namespace tbhub::sim {

/// A commit on its way, with only the fields that the real tables have columns for.
struct Rows {
  explicit Rows(const master::Changes& changes);

  std::vector<master::Board> boards;
  std::vector<master::Job> jobs;
  /// Only the counts of log lines are written from these.
  std::vector<master::Task> logged;
  std::vector<master::Allocation> retired;
  std::vector<master::TaskLog> logs;
  std::vector<master::Agent> agents;
  Strings deleted_tasks;
  Strings deleted_agents;
};

/// The database, with the rules of the real statements.
class Database {
 public:
  /// Returns the new epoch, or nothing if the lease has moved.
  std::optional<std::int64_t> take_lease(const master::Lease& seen);
  /// Returns false if another master has taken the lease.
  bool commit(std::int64_t epoch, Rows rows);

  master::Lease lease;
  /// Each board has its latest allocation, and those that have not ended.
  std::map<std::string, master::Board> boards;
  std::map<std::string, master::Job> jobs;
  std::map<std::string, master::Agent> agents;
  /// Rises with each commit that changes a board, a job or an agent.
  std::int64_t version = 0;

  // A row that is new has an empty `before`.
  std::function<void(const master::Board& before, const master::Board& after)> on_board_change;
  std::function<void(const master::Job& before, const master::Job& after)> on_job_change;
  std::function<void()> after_change;

 private:
  void save(master::Board row, const std::vector<master::Allocation>& retired);
  void save_log_counts(const master::Task& logged);

  /// The number of each allocation's last line from its agent.
  std::map<std::pair<std::string, int>, std::int64_t> last_lines_;
};

}  // namespace tbhub::sim
