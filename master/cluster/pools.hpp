#pragma once

#include "master/http/call.hpp"

namespace tbhub::master {

/// Returns the requested pool, or else the pool of the requested agent, or else the user's default.
std::string choose_pool(const Call& call, const Permissions& permissions, const std::string& pool,
                        const std::string& agent_id);

}  // namespace tbhub::master
