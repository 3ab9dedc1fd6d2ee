#pragma once

#include "master/accounts/auth/accounts.hpp"
#include "master/cluster/links.hpp"

namespace tbhub::master {

/// The paths that a board or a job needs, and the agents on which it could run.
struct PathQuery {
  Ownership ownership;
  std::vector<Source> sources;
  std::string pool;
  /// Empty unless the task is pinned to one agent.
  std::string agent_id;
  std::vector<protocol::Mount> mounts;

  static PathQuery of(const Board& board) {
    return {board.ownership(), board.sources, board.config.pool, board.config.agent_id, board.config.mounts};
  }
};

struct LocatedPaths {
  Locations locations;
  /// Holds a warning for each path that no agent can read yet.
  Strings warnings;
  /// Set if an agent found a path that no board may show.
  std::optional<Error> refusal;
};

/// Finds out which agents have a task's paths. A live board's path that no agent has is looked for again and
/// again, because training may yet begin on any agent.
class PathLocator {
 public:
  PathLocator(Links& links, Control& control, const LivePolicy& policy, const Accounts& accounts);

  /// Blocks for a few seconds at most.
  LocatedPaths locate(const PathQuery& query);

 private:
  [[nodiscard]] std::map<std::string, Strings> questions_about(const PathQuery& query,
                                                               const std::vector<Source>& sources) const;
  void recheck(const std::stop_token& stop);
  [[nodiscard]] bool lacks_agent(const Board& board) const;

  Links& links_;
  Control& control_;
  const LivePolicy& policy_;
  const Accounts& accounts_;
  /// By allocation ID. Only `thread_` uses this map.
  std::map<std::string, Time> next_checks_;
  std::jthread thread_;
};

}  // namespace tbhub::master
