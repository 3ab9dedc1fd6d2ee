#pragma once

#include "master/core/scheduler/state.hpp"

namespace tbhub::master {

/// Adds the milestones to the metrics.
void count(const std::vector<Milestone>& milestones);

}  // namespace tbhub::master
