#pragma once

#include "tests/sim/totals.hpp"

namespace tbhub::sim {

/// Runs two minutes of users and faults, and then lets the cluster converge. Throws `BrokenPromise`.
void run_history(std::uint64_t seed, bool traces, Totals& totals);

}  // namespace tbhub::sim
