#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tbhub::master::vertex {

struct Machine {
  int cpus = 0;
  std::int64_t memory_bytes = 0;
};

/// The size of one of Compute Engine's machine types, such as `n1-standard-4`.
std::optional<Machine> machine_named(std::string_view type);

}  // namespace tbhub::master::vertex
