#pragma once

#include "master/core/model/changes.hpp"
#include "master/core/scheduler/events.hpp"
#include "master/core/scheduler/state.hpp"

/// Every decision about boards, jobs and agents, as functions of state, event and time. Nothing here reads a
/// clock, a socket or a database.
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

/// The rows to store. They point into the state, so they are valid until that changes.
Changes changes_of(const State& state, const Outcome& outcome);

/// Aborts if the state contradicts itself. It looks at every task, so it is for tests.
void check_invariants(const State& state);

}  // namespace tbhub::master::scheduler
