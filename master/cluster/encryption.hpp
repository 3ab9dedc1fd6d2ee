#pragma once

#include "common/http/server.hpp"
#include "master/cluster/authority.hpp"
#include "master/config/config.hpp"
#include "master/http/site.hpp"

/// Who may speak plain HTTP to the master, and which certificate the others get.
namespace tbhub::master {

http::Encryption encryption_of(const Config& config, const Authority& authority);

/// Answers plain HTTP from an address that may not use it with a redirect to TLS or a refusal. Returns
/// nothing for a route that carries no secret.
std::optional<http::Response> refuse_plain_http(const http::Request& request, const Config& config,
                                                const Site& site);

}  // namespace tbhub::master
