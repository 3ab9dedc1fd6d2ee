#pragma once

#include "master/core/scheduler/state.hpp"

/// Which agents suit which job.
namespace tbhub::master::scheduler {

/// Whether the agent may have a part in the job, whatever its size.
bool suits(const Agent& agent, const JobSpec& job);

/// Whether an agent offers what is free now, or all that it would have if it were empty.
enum class Room : std::uint8_t { Free, Whole };
/// Returns an agent for each rank, or none at all. One agent gets all ranks if it can, as they talk best
/// there.
std::vector<const Agent*> choose_agents(const std::vector<const Agent*>& agents, const JobSpec& job,
                                        Room room);

/// Why these agents could not run the job even if they were empty. The text is empty if they could.
std::string why_unfit(std::vector<const Agent*> agents, const JobSpec& job);

}  // namespace tbhub::master::scheduler
