#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/policy.hpp"

/// Paths, URIs and `checkpoint_storage`. Each reader throws an `Error` that names the field at fault.
namespace tbhub::master {

/// An absolute path or a store's URI, in its normal form.
std::string read_uri(const Setting& setting);

/// The same for text that was put together from `origin`.
std::string normal_uri(std::string uri, const Setting& origin);

/// Empty if it is no store's.
std::string normal_scheme(std::string_view scheme);

/// Reads `checkpoint_storage`. A `directory` is a path in a container, which `mounts` may lead to the host.
Storage read_storage(const Setting& section, const std::vector<protocol::Mount>& mounts);

/// Where a path in a container lies on the host, if one of the mounts holds it.
std::optional<std::string> host_path_of(const std::string& container_path,
                                        const std::vector<protocol::Mount>& mounts);

}  // namespace tbhub::master
