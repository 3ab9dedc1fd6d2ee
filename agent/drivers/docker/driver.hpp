#pragma once

#include "agent/drivers/driver.hpp"

namespace tbhub::agent {

DriverType docker_driver_type();

}  // namespace tbhub::agent
