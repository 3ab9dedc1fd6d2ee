#pragma once

#include "agent/config/config.hpp"
#include "cli/client/client.hpp"
#include "cli/doctor/findings.hpp"
#include "master/config/config.hpp"

namespace tbhub::cli {

void check_master(Findings& findings, const master::Config& config);
void check_agent(Findings& findings, const agent::Config& config);
/// Gateways are tried only from a master's machine, because a firewall may rightly block other machines.
void check_cluster(Findings& findings, const Client& client, bool tries_gateways);

}  // namespace tbhub::cli
