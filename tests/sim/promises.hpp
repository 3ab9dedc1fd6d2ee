#pragma once

#include "master/core/scheduler/state.hpp"
#include "tests/sim/database.hpp"
#include "tests/sim/machine.hpp"

/// The promises about stored rows. They are worked out here without the scheduler's ledger, so that a fault
/// in the ledger cannot hide itself. Each function throws `BrokenPromise`.
namespace tbhub::sim {

void check_board_change(const master::Board& before, const master::Board& after, const master::Policy& policy,
                        const Facts& facts, World& world);
void check_job_change(const master::Job& before, const master::Job& after, const Facts& facts, World& world);
/// For the moment at which a machine starts a rank's command.
void check_command(const std::string& allocation_id, const Database& database, const Facts& facts);
void check_capacity(const Database& database, const master::Policy& policy);
/// With `waking`, as if that board were live too.
bool are_quotas_kept(const Database& database, const master::Policy& policy,
                     const master::Board* waking = nullptr);
/// For the moment at which a leader's commit has succeeded.
void check_all_is_stored(const master::State& state, const Database& database);

}  // namespace tbhub::sim
