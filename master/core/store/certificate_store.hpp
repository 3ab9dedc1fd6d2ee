#pragma once

#include <optional>

#include "master/core/store/database.hpp"

namespace tbhub::master {

/// The pair that is stored under the name, which is `fresh` if there was none. So masters that start together
/// agree. Pairs that have expired are deleted.
std::string keep_pair(const DatabaseConfig& database, const std::string& name, const std::string& fresh,
                      std::optional<Time> expires_at = std::nullopt);

}  // namespace tbhub::master
