#pragma once

#include "master/boards/routes.hpp"

namespace tbhub::master {

/// Reads the experiment's event files afresh. Returns what went wrong, or nothing if the reading is still
/// under way after `limit`.
std::optional<Strings> await_refresh(const BoardServices& services, const Call& call,
                                     const Experiment& experiment, Duration limit);

/// A call waits this long at most, which is well within the time after which clients give up.
constexpr Duration kMaxSummaryWait = 20s;

}  // namespace tbhub::master
