#pragma once

#include "common/protocol/privacy.hpp"
#include "master/core/database/connection.hpp"
#include "master/http/call.hpp"

namespace tbhub::master {

/// For each path or URI, whether the audience may see what tbhub has laid out there.
std::vector<bool> visibility_of(ConnectionPool& database, const Call& call,
                                const protocol::Audience& audience, const Strings& paths);

/// Returns the allocation's board if the request is from the agent or the pod that runs it, and otherwise
/// null.
BoardPtr board_of_calling_agent(const Call& call, const std::string& allocation_id);

}  // namespace tbhub::master
