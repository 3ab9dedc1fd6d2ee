#pragma once

#include "master/model/agent.hpp"
#include "master/model/board.hpp"

namespace tbhub::master {

/// What one transaction writes.
struct Changes {
  /// With their allocations.
  std::vector<const Board*> boards;
  /// Ended allocations that their boards no longer hold.
  std::vector<Allocation> retired;
  std::vector<TaskLog> logs;
  std::vector<const Agent*> agents;
  Strings deleted_boards;
  Strings deleted_agents;

  [[nodiscard]] bool empty() const {
    return boards.empty() && agents.empty() && deleted_boards.empty() && deleted_agents.empty();
  }
};

}  // namespace tbhub::master
