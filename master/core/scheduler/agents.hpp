#pragma once

#include "master/core/scheduler/step.hpp"

/// What an agent's coming and going means for its tasks.
namespace tbhub::master::scheduler {

/// Moves the boards and fails the jobs of an agent that has had no link for too long.
void check_absence(Step& step, Agent& agent);

}  // namespace tbhub::master::scheduler
