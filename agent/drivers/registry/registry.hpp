#pragma once

#include "agent/drivers/driver.hpp"

namespace tbhub::agent {

/// Returns the names of the drivers that run containers on the agent's own machine.
Strings driver_names();
/// Returns null for any other name, such as `kubernetes`.
const DriverType* find_driver_type(std::string_view name);

}  // namespace tbhub::agent
