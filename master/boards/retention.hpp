#pragma once

#include "master/core/control/control.hpp"

namespace tbhub::master {

/// Deletes some of the boards that ended before that time. Returns whether more may be left.
bool prune_boards(const Policy& policy, ConnectionPool& database, Control& control, Time before);

}  // namespace tbhub::master
