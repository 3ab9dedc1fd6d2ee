#pragma once

#include "master/core/model/changes.hpp"
#include "master/core/scheduler/events.hpp"
#include "master/core/scheduler/state.hpp"

/// Every decision about boards, jobs and agents, as functions of state, event and time. No clock, socket or
/// SQL.
namespace tbhub::master::scheduler {

/// The state of a master that starts at `now` with these stored rows.
State restore(Policy policy, OrganisationPtr organisation, std::vector<Board> boards,
              std::vector<Agent> agents, Time now, std::vector<Job> jobs = {});

/// Updates the state and adds to the outcome. A refusal is an `Error`, and changes neither.
Receipt apply(State& state, event::Event event, Time now, Outcome& outcome);

/// When the next `Tick` is needed.
Time next_due(const State& state);
/// The boards that a `Tick` at `now` would consider culling.
Strings idle_candidates(const State& state, Time now);

/// Valid until the state changes.
Changes changes_of(const State& state, const Outcome& outcome);

}  // namespace tbhub::master::scheduler
