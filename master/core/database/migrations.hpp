#pragma once

#include "master/core/database/connection.hpp"

namespace tbhub::master {

/// The version that `migrate` leads to.
std::size_t latest_schema_version();

/// Applies the migrations that are missing, and refuses a schema from a newer release.
void migrate(Connection& connection);

}  // namespace tbhub::master
