#pragma once

#include "master/core/scheduler/state.hpp"

namespace tbhub::master::scheduler {

/// All that a rank's agent must know, and how far it is to go.
protocol::RunJob order_for(const State& state, const Job& job, const Allocation& rank);

}  // namespace tbhub::master::scheduler
