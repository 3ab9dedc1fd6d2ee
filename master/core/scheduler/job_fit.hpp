#pragma once

#include "master/core/scheduler/state.hpp"

/// Which agents suit which job.
namespace tbhub::master::scheduler {

/// Whether the agent may have a part in the job, whatever its size.
bool suits(const Agent& agent, const JobSpec& job);

enum class Room : std::uint8_t { Free, Whole };
/// An agent for each rank, or none at all. It takes one agent if it can, as ranks talk best there.
std::vector<const Agent*> plan(const std::vector<const Agent*>& agents, const JobSpec& job, Room room);

/// Why these agents could not run the job even if they were empty, or nothing.
std::string obstacle(std::vector<const Agent*> agents, const JobSpec& job);

std::int64_t millicpus_of(double cpus);

}  // namespace tbhub::master::scheduler
