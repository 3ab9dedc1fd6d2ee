#include "master/core/model/job.hpp"

#include <array>

namespace tbhub::master {

std::vector<int> JobSpec::groups_by_rank() const {
  std::vector<int> indices;
  for (std::size_t i = 0; i < groups.size(); ++i)
    indices.insert(indices.end(), static_cast<std::size_t>(groups[i].count), static_cast<int>(i));
  return indices;
}

const RankGroup& JobSpec::group_of(int rank) const {
  for (const RankGroup& group : groups) {
    if (rank < group.count) return group;
    rank -= group.count;
  }
  throw Error(Code::Internal, "the job has no such rank");
}

std::int64_t JobSpec::total_memory() const {
  std::int64_t total = 0;
  for (const RankGroup& group : groups) total += group.count * group.memory_bytes;
  return total;
}

std::int64_t JobSpec::total_gpus() const {
  std::int64_t total = 0;
  for (const RankGroup& group : groups) total += std::int64_t{group.count} * group.gpus;
  return total;
}

std::string_view to_string(JobState state) {
  constexpr std::array<std::string_view, 7> kNames{"QUEUED",    "STARTING", "RUNNING",  "STOPPING",
                                                   "SUCCEEDED", "FAILED",   "CANCELLED"};
  return kNames.at(static_cast<std::size_t>(state));
}

JobState Job::state() const {
  if (ended_at && exit_reason == ExitReason::Completed) return JobState::Succeeded;
  if (ended_at) return exit_reason == ExitReason::Killed ? JobState::Cancelled : JobState::Failed;
  if (exit_reason != ExitReason::None) return JobState::Stopping;
  if (allocations.front().state == AllocationState::Queued) return JobState::Queued;
  return started_at() ? JobState::Running : JobState::Starting;
}

std::optional<Time> Job::started_at() const {
  std::optional<Time> first;
  for (const Allocation& rank : allocations) {
    if (rank.ready_at && (!first || rank.ready_at < first)) first = rank.ready_at;
  }
  return first;
}

}  // namespace tbhub::master
