#pragma once

#include "agent/drivers/driver.hpp"

namespace tbhub::agent {

DriverType process_driver_type();

}  // namespace tbhub::agent
