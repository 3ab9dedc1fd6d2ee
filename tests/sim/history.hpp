#pragma once

#include <cstdint>

namespace tbhub::sim {

/// Two minutes of users and faults, and then calm. Throws `BrokenPromise`.
void run_history(std::uint64_t seed, bool traces);

}  // namespace tbhub::sim
