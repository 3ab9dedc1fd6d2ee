#pragma once

#include <map>

#include "agent/jobs/rank_supervisor.hpp"

namespace tbhub::agent {

/// All the ranks of jobs on an agent. Any thread may call it, and no call blocks.
class JobRunner {
 public:
  /// Adopts what the state directory records.
  explicit JobRunner(JobHost host);

  /// Begins a new link: returns the allocations held, and reports on none until the master asks.
  Strings begin_link();
  void handle(const protocol::RunJob& order);
  void handle(const protocol::Release& release);
  void handle(const protocol::LogsStored& news);
  void handle(const protocol::SampleJob& question);
  bool holds(const std::string& id);

 private:
  RankSupervisor* find(const std::string& id);

  JobHost host_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<RankSupervisor>> supervisors_;
};

}  // namespace tbhub::agent
