#pragma once

#include <optional>

#include "common/base/time.hpp"
#include "master/config/database.hpp"

namespace tbhub::master {

/// The pair that is stored under the name, which is `fresh` if there was none. So masters that start together
/// agree. Pairs that have expired are deleted.
std::string load_or_save_pair(const DatabaseConfig& database, const std::string& name,
                              const std::string& fresh, std::optional<Time> expires_at = std::nullopt);

}  // namespace tbhub::master
