#pragma once

#include "master/core/model/agent.hpp"
#include "master/core/model/job.hpp"

namespace tbhub::master {

/// What one transaction writes.
struct Changes {
  /// Boards and jobs are written with their allocations.
  std::vector<const Board*> boards;
  std::vector<const Job*> jobs;
  /// Tasks of which only the counts of log lines have changed.
  std::vector<const Task*> logged;
  /// Ended allocations that their boards no longer hold.
  std::vector<Allocation> retired;
  std::vector<TaskLog> logs;
  std::vector<const Agent*> agents;
  Strings deleted_tasks;
  Strings deleted_agents;

  [[nodiscard]] bool empty() const {
    return boards.empty() && jobs.empty() && logged.empty() && agents.empty() && deleted_tasks.empty() &&
           deleted_agents.empty();
  }
};

}  // namespace tbhub::master
