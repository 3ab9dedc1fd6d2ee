#pragma once

#include "agent/drivers/driver.hpp"

namespace tbhub::agent {

DriverType sandbox_driver_type();

}  // namespace tbhub::agent
