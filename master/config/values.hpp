#pragma once

#include "common/base/setting.hpp"
#include "common/protocol/allocation.hpp"
#include "master/core/model/user.hpp"

/// Values that the operator's config and users' requests have in common. Each reader throws an `Error` that
/// names the field at fault.
namespace tbhub::master {

constexpr std::int64_t kLeastMemory = 16 * kMiB;
constexpr std::size_t kMaxNameBytes = 200;

std::string read_display_name(const Setting& setting);
Strings read_labels(const Setting& list);
/// Reads a free-form map, such as hyperparameters.
Json read_object(const Setting& setting);

/// Reads a string, or Determined's map by device type.
std::string read_image(const Setting& image, std::string_view fallback);

/// Reads Determined's `registry_auth`. Without a `serveraddress`, the login is for the registry of `image`.
/// Only the operator's password may come from a file or a variable of the master.
protocol::RegistryLogin read_registry_login(const Setting& section, std::string_view image,
                                            bool is_operators);
/// Returns the login without its secrets, or null if there is none.
Json registry_login_object(const protocol::RegistryLogin& login);

Strings read_environment(const Setting& list);
std::vector<protocol::Mount> read_mounts(const Setting& list);
/// Reads the keys `user`, `group`, `uid` and `gid`, each with `prefix` in front.
protocol::UnixAccount read_account(const Setting& map, const std::string& prefix);

Quota read_quota(const Setting& boards, const Setting& memory);

/// The text that replaces a redacted secret.
constexpr std::string_view kRedacted = "********";

/// Redacts values whose names suggest a secret, and URLs that hold a login.
Strings redacted(Strings variables);

}  // namespace tbhub::master
