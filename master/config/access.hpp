#pragma once

#include "master/config/config.hpp"
#include "master/config/oidc.hpp"

/// The parts of the master's config that say who gets in, and what they may use.
namespace tbhub::master {

/// Reads TLS, the addresses that browsers see, and the proxies in front.
void read_site(const Setting& document, Config& config);
OidcConfig read_oidc(const Setting& section);

void read_quotas(const Setting& section, Policy& policy);
/// Reads the allowed paths and images. The stores must have been read before.
void read_grants(const Setting& document, Policy& policy);
/// Notes the `workspaces` of a list's item, if it has any.
void read_limit(const Setting& item, const std::string& entry, Limits& limits);

}  // namespace tbhub::master
