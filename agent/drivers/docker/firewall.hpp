#pragma once

#include "common/base/text.hpp"

/// Keeps the containers on a bridge from this machine and from link-local addresses, where clouds hand out
/// the machine's credentials. Each bridge has an nftables table of its own name. All addresses are IPv4.
namespace tbhub::agent {

struct FirewallRules {
  struct Opening {
    std::string address;
    int port = 0;
  };

  std::string bridge;
  /// This machine's address on the bridge. An opening on loopback is reached there.
  std::string gateway;
  std::vector<Opening> openings;
  Strings name_servers;
  /// The agents that may connect to the containers.
  Strings callers;
  /// The bridge's containers belong to one job, and may talk to each other.
  bool is_private = false;
};

std::string nft_script(const FirewallRules& rules);

/// Installing rules takes root and the `nft` program.
bool can_install_firewalls();
void install_firewall(const FirewallRules& rules);
void remove_firewall(const std::string& bridge);

/// Blocks, and returns no address if the host cannot be looked up.
Strings ipv4_addresses_of(const std::string& host);
Strings own_name_servers();

}  // namespace tbhub::agent
