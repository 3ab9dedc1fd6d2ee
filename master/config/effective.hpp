#pragma once

#include "master/config/config.hpp"

/// Configs as they take effect, in the form that they are written in, and without secrets.
namespace tbhub::master {

/// Repeats the value for each kind of device, as Determined does.
Json for_all_devices(const Json& value);
Json mounts_object(const std::vector<protocol::Mount>& mounts);
Json storage_object(const Storage& storage);
Json master_config_object(const Config& config, const Policy& policy);

}  // namespace tbhub::master
