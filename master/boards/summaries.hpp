#pragma once

#include "master/boards/routes.hpp"

namespace tbhub::master {

/// Returns a request for all of the experiment's trials, which may start the experiment's board.
Summariser::Request refresh_request(const BoardServices& services, const Call& call,
                                    const Experiment& experiment);

}  // namespace tbhub::master
