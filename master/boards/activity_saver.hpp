#pragma once

#include "master/core/control/control.hpp"

namespace tbhub::master {

/// Starts the thread that saves when boards were last used, regularly and once more when it stops. In a
/// standby the thread also reads those times, because they change without a notification.
std::jthread start_activity_saver(ConnectionPool& database, const Control& control);

}  // namespace tbhub::master
