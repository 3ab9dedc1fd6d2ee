#pragma once

#include "master/cluster/authority.hpp"
#include "master/config/config.hpp"

namespace tbhub::master {

/// Returns the secret with which agents enrol. A token that the master makes up also names the authority, so
/// an agent needs no other proof of it.
std::string agent_secret_of(const Config& config, const Authority& authority);

}  // namespace tbhub::master
