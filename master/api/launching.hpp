#pragma once

#include "master/api/call.hpp"

/// What launches have in common.
namespace tbhub::master::api {

/// With an ID and an unused name.
Board new_board(const Call& call, const User& owner);
/// The pool that was asked for, that of the agent that was, or the usual one.
std::string settle_pool(const Call& call, const Allowance& allowance, const std::string& pool,
                        const std::string& agent_id);
/// One, if the request has an `Idempotency-Key`.
std::vector<LaunchKey> launch_keys_of(const Call& call, const Setting& body);

}  // namespace tbhub::master::api
