#pragma once

#include "common/base/json.hpp"
#include "common/http/message.hpp"
#include "master/config/oidc.hpp"

/// Requests to the identity provider. They block, and throw an `Error` with the provider's own words.
namespace tbhub::master {

/// Any of `secrets` that the provider repeats is left out of the error.
Json call_provider(const OidcConfig& config, const std::string& url, http::Request request = {},
                   const Strings& secrets = {});
Json call_provider_as(const OidcConfig& config, const std::string& url, const std::string& access_token);

/// Returns an OAuth error's code and description in quotes.
std::string describe_refusal(std::string_view code, std::string_view description);

/// Entra leaves the groups out of the token of somebody who is in over 200, and marks that.
bool has_groups_overage(const Json& claims, const OidcConfig& config);
/// Asks Microsoft Graph for the IDs of all groups that the token's owner is in.
Strings groups_from_graph(const OidcConfig& config, const std::string& graph_host,
                          const std::string& access_token);

}  // namespace tbhub::master
