#pragma once

#include "common/http/server.hpp"
#include "master/cluster/authority.hpp"
#include "master/config/config.hpp"
#include "master/http/site.hpp"

/// Who may speak plain HTTP to the master, and which certificate the others get.
namespace tbhub::master {

http::Encryption encryption_of(const Config& config, const Authority& authority);

/// For a request that is exposed: a redirect to TLS or a refusal, unless it is one that holds no secret.
std::optional<http::Response> refuse_plain_http(const http::Request& request, const Config& config,
                                                const Site& site);

}  // namespace tbhub::master
