#pragma once

#include <functional>

#include "master/core/model/changes.hpp"
#include "master/core/model/lease.hpp"

namespace tbhub::sim {

/// A commit on its way: only what the real tables have columns for.
struct Rows {
  explicit Rows(const master::Changes& changes);

  std::vector<master::Board> boards;
  std::vector<master::Allocation> allocations;
  std::vector<master::TaskLog> logs;
  std::vector<master::Agent> agents;
  Strings deleted_tasks;
  Strings deleted_agents;
};

/// The database, with the rules of the real store's statements.
struct Store {
  /// Nothing if the lease has moved.
  std::optional<std::int64_t> take_lease(const master::Lease& seen, int holder);
  bool commit(std::int64_t epoch, const Rows& rows);
  /// Each with its latest allocation, and those that have not ended.
  [[nodiscard]] master::Board board(const std::string& id) const;

  master::Lease lease;
  std::map<std::string, master::Board> boards;
  /// By task and number.
  std::map<std::string, std::map<int, master::Allocation>> allocations;
  std::map<std::string, master::Agent> agents;
  /// The last of each allocation's lines from its agent, which count up.
  std::map<std::string, std::int64_t> last_lines;
  /// Rises with each change to the above.
  std::int64_t version = 0;
  std::function<void(const master::Board& before, const master::Board& after)> on_change;
};

}  // namespace tbhub::sim
