#pragma once

#include "master/core/scheduler/step.hpp"

/// Moving boards off an agent. The new allocation serves before the old one stops.
namespace tbhub::master::scheduler {

/// If the agent is draining, begins to move those of its boards that another agent has room for.
void drain(Step& step, Agent& agent);

}  // namespace tbhub::master::scheduler
