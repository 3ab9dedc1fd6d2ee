#include "master/accounts/oidc.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/base/log.hpp"
#include "master/accounts/id_token.hpp"
#include "master/accounts/provider_calls.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kDiscoveryLasts = 5min;

using Fields = std::vector<std::pair<std::string_view, std::string>>;

std::string form_of(const Fields& fields) {
  Strings pairs;
  for (const auto& [name, value] : fields)
    pairs.push_back(fmt::format("{}={}", name, http::percent_encode(value)));
  return join(pairs, "&");
}

std::string verifier_of(const std::string& secret) { return digest("verifier " + secret); }
std::string nonce_of(const std::string& secret) { return digest("nonce " + secret); }

void add_client_credentials(const OidcConfig& config, const Json& provider, http::Request& request,
                            Fields& fields) {
  const Strings methods =
      provider.value("token_endpoint_auth_methods_supported", Strings{"client_secret_basic"});
  // Okta refuses a request that names the client both in a header and in its body.
  if (!config.client_secret.empty() && contains(methods, "client_secret_basic")) {
    request.headers.add("Authorization", "Basic " + base64(http::percent_encode(config.client_id) + ":" +
                                                           http::percent_encode(config.client_secret)));
    return;
  }
  fields.emplace_back("client_id", config.client_id);
  if (!config.client_secret.empty()) fields.emplace_back("client_secret", config.client_secret);
}

void add_overage_groups(const OidcConfig& config, const Json& provider, const std::string& access_token,
                        Json& claims) {
  if (!config.uses_groups() || !has_groups_overage(claims, config) || !provider.contains("msgraph_host"))
    return;
  try {
    claims[config.groups_claim] = groups_from_graph(config, provider["msgraph_host"], access_token);
  } catch (const Error& error) {
    log::warning("cannot read the groups of somebody who is in too many for a token: {}", error.what());
  }
}

/// Some providers keep the ID token small, and tell the rest only at their userinfo endpoint.
void add_user_info(const OidcConfig& config, const Json& provider, const std::string& access_token,
                   Json& claims) {
  const bool relies_on_email = config.name_claim == "email" || !config.allowed_domains.empty();
  // Okta says only there whether an address is verified.
  const bool is_email_known =
      claims.contains("email") && (claims.contains("email_verified") || config.trusts_unverified_email);
  const bool is_needed = !claims.contains(config.name_claim) || (relies_on_email && !is_email_known) ||
                         (config.uses_groups() && !claims.contains(config.groups_claim));
  if (!provider.contains("userinfo_endpoint") || (!is_needed && claims.contains(config.display_name_claim)))
    return;
  Json more;
  try {
    more = call_provider_as(config, provider["userinfo_endpoint"], access_token);
  } catch (const Error&) {
    if (is_needed) throw;
    return;
  }
  if (claims.at("sub") != more.value("sub", Json()))
    throw Error(Code::PermissionDenied, "the identity provider named two different people");
  more.update(claims);
  claims = std::move(more);
}

}  // namespace

std::string IdentityProvider::state_of(const std::string& secret) { return digest("state " + secret); }

Json IdentityProvider::discover() {
  if (const Lock lock(mutex_); now() < discovered_at_ + kDiscoveryLasts) return parse_json(discovered_);
  Json document = call_provider(config_, config_.issuer + "/.well-known/openid-configuration");
  const std::string issuer = document.value("issuer", "");
  if (issuer != config_.issuer && issuer != config_.issuer + "/")
    throw Error(Code::FailedPrecondition, "the identity provider calls itself {}; make that oidc.idp_sso_url",
                quote(issuer));
  const Lock lock(mutex_);
  discovered_ = dump_json(document);
  discovered_at_ = now();
  return document;
}

std::string IdentityProvider::authorization_url(const std::string& secret, const std::string& callback_url) {
  const Json provider = discover();
  const std::string endpoint = provider.at("authorization_endpoint");
  Strings scopes = config_.scopes;
  // Dex reports a person's groups only if asked, while other providers refuse a scope that they do not know.
  if (config_.asks_for_groups && contains(provider.value("scopes_supported", Strings()), "groups"))
    scopes.emplace_back("groups");
  // With this scope, the master can ask Entra for the groups that do not fit in a token.
  if (config_.asks_for_groups && provider.contains("msgraph_host")) scopes.emplace_back("User.Read");
  return endpoint + (contains(endpoint, '?') ? "&" : "?") +
         form_of({{"response_type", "code"},
                  {"client_id", config_.client_id},
                  {"redirect_uri", callback_url},
                  {"scope", join(scopes, " ")},
                  {"state", state_of(secret)},
                  {"nonce", nonce_of(secret)},
                  {"code_challenge", base64_url(sha256(verifier_of(secret)))},
                  {"code_challenge_method", "S256"}});
}

Person IdentityProvider::identify(const std::string& code, const std::string& secret,
                                  const std::string& callback_url) {
  const Json provider = discover();
  http::Request exchange{.method = "POST",
                         .headers = {{"Content-Type", "application/x-www-form-urlencoded"}}};
  Fields fields{{"grant_type", "authorization_code"},
                {"code", code},
                {"redirect_uri", callback_url},
                {"code_verifier", verifier_of(secret)}};
  add_client_credentials(config_, provider, exchange, fields);
  exchange.body = form_of(fields);
  const Json tokens =
      call_provider(config_, provider.at("token_endpoint"), exchange, {config_.client_secret, code});

  // The keys are fetched each time, so a rotation is never missed.
  Json claims = verified_claims(tokens.at("id_token"), call_provider(config_, provider.at("jwks_uri")),
                                {provider.at("issuer"), config_.client_id, nonce_of(secret), now()});
  const std::string access_token = tokens.value("access_token", "");
  add_overage_groups(config_, provider, access_token, claims);
  add_user_info(config_, provider, access_token, claims);
  return person_in(claims, config_);
}

}  // namespace tbhub::master
