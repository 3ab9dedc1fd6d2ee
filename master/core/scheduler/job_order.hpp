#pragma once

#include "master/core/scheduler/step.hpp"

/// What agents are told about jobs.
namespace tbhub::master::scheduler {

/// Tells a rank's agent all that it must know, and whether to prepare, start or stop the rank.
void send_order(Step& step, const Job& job, const Allocation& rank);

}  // namespace tbhub::master::scheduler
