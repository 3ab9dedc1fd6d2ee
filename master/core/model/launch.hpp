#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/policy.hpp"
#include "master/core/model/sources.hpp"

/// Reads what a user asks for. Every function here throws an `Error` that names the field at fault.
namespace tbhub::master {

constexpr std::int64_t kLeastMemory = 16 * kMiB;

/// Tells `notes` where the result is not what was asked for.
BoardConfig read_board_config(const Setting& config, const Policy& policy, const Strings& writable_paths,
                              Strings& notes);
/// A string, or Determined's map by device type.
std::string read_image(const Setting& image, std::string_view fallback);

Strings read_environment(const Setting& list);
std::vector<protocol::Mount> read_mounts(const Setting& list);

/// From the keys `user`, `group`, `uid` and `gid`, each with `prefix` in front.
protocol::UnixAccount read_account(const Setting& map, const std::string& prefix);

/// What stands in the place of a secret.
constexpr std::string_view kHidden = "********";
/// Hides the values whose names suggest a secret, and URLs that hold a login.
Strings without_secrets(Strings variables);

/// An adjective and an animal, with a number after the first tries.
std::string random_board_name(int attempt);

}  // namespace tbhub::master
