#include "agent/drivers/registry/registry.hpp"

#include "agent/drivers/docker/driver.hpp"
#include "agent/drivers/process/driver.hpp"
#include "agent/drivers/sandbox/driver.hpp"

namespace tbhub::agent {
namespace {

const std::vector<DriverType>& driver_types() {
  static const std::vector<DriverType> types{
      docker_driver_type(),
      process_driver_type(),
      sandbox_driver_type(),
  };
  return types;
}

}  // namespace

Strings driver_names() {
  Strings names;
  for (const DriverType& type : driver_types()) names.push_back(type.name);
  return names;
}

const DriverType* find_driver_type(std::string_view name) {
  const auto found = std::ranges::find(driver_types(), name, &DriverType::name);
  return found == driver_types().end() ? nullptr : &*found;
}

}  // namespace tbhub::agent
