#pragma once

#include "common/base/setting.hpp"
#include "master/model/policy.hpp"

/// Reads what a user asks for. Every function here throws an `Error` that names the field at fault.
namespace tbhub::master {

constexpr std::size_t kMaxSources = 256;
constexpr std::int64_t kLeastMemory = 16 * kMiB;

/// Gives unnamed sources their names: none for a lone one, else the shortest ending that is unique.
std::vector<Source> read_sources(const Setting& list);
BoardConfig read_board_config(const Setting& config, const Policy& policy);
/// A string, or Determined's map by device type.
std::string read_image(const Setting& image, std::string_view fallback);

/// An adjective and an animal, with a number after the first tries.
std::string random_board_name(int attempt);

}  // namespace tbhub::master
