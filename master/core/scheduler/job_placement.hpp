#pragma once

#include "master/core/scheduler/step.hpp"

/// Which queued job is placed next.
namespace tbhub::master::scheduler {

void place_jobs(Step& step, const std::string& pool);
/// Why a queued job is not placed, in words for its owner.
std::string wait_reason(const State& state, const Job& job);

}  // namespace tbhub::master::scheduler
