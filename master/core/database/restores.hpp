#pragma once

#include "master/core/database/connection.hpp"

namespace tbhub::master {

/// If the database has been restored from a dump, passes over the IDs that experiments and trials may have
/// got since that dump. Their folders are still in storage, and may be somebody else's.
void skip_ids_lost_in_restore(Connection& connection);

}  // namespace tbhub::master
