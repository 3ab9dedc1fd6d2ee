#pragma once

#include "master/http/call.hpp"

namespace tbhub::master {

/// The pool that was asked for, that of the agent that was, or the usual one.
std::string choose_pool(const Call& call, const Allowance& allowance, const std::string& pool,
                        const std::string& agent_id);

}  // namespace tbhub::master
