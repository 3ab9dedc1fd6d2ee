#pragma once

#include "common/base/files.hpp"

namespace tbhub::master {

/// Returns the configured secret, or else one that is kept in `file`. `key` names the setting in the log.
std::string secret_or_generated(const std::string& configured, const Path& file, std::string_view key);

}  // namespace tbhub::master
