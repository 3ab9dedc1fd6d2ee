#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/policy.hpp"

/// Paths, URIs and `checkpoint_storage`. Each reader throws an `Error` that names the field at fault.
namespace tbhub::master {

/// Reads an absolute path or a store's URI, and returns its normal form.
std::string read_uri(const Setting& setting);

/// Normalises text that was put together from `origin`, which an error then names.
std::string normal_uri(std::string uri, const Setting& origin);

/// Returns an empty name if no store has this scheme.
std::string normal_scheme(std::string_view scheme);

/// Reads `checkpoint_storage`. A `directory` is a path in a container, which `mounts` may lead to the host.
Storage read_storage(const Setting& section, const std::vector<protocol::Mount>& mounts);

/// Where a path in a container lies on the host, if one of the mounts holds it.
std::optional<std::string> host_path_of(const std::string& container_path,
                                        const std::vector<protocol::Mount>& mounts);

}  // namespace tbhub::master
