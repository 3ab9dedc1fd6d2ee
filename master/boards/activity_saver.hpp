#pragma once

#include "master/core/control/control.hpp"

namespace tbhub::master {

/// Starts the thread that stores when boards were last used, and once more when it is stopped. In a follower
/// it reads those times, which come with no notice.
std::jthread start_activity_saver(ConnectionPool& database, const Control& control);

}  // namespace tbhub::master
