#pragma once

#include "master/scheduler/state.hpp"

namespace tbhub::master {

/// Adds them to the metrics.
void count(const std::vector<Milestone>& milestones);

}  // namespace tbhub::master
