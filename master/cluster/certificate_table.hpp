#pragma once

#include <optional>

#include "common/base/time.hpp"
#include "master/config/database.hpp"

namespace tbhub::master {

/// Returns the key pair that is stored under the name, after storing `fresh` if there was none, so masters
/// that start together agree. Also deletes expired pairs.
std::string load_or_save_pair(const DatabaseConfig& database, const std::string& name,
                              const std::string& fresh, std::optional<Time> expires_at = std::nullopt);

}  // namespace tbhub::master
