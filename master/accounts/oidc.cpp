#include "master/accounts/oidc.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/http/client.hpp"
#include "master/accounts/id_token.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kProviderTimeout = 10s;
constexpr Duration kDiscoveryLasts = 5min;
constexpr std::size_t kMaxAnswerBytes = kMiB;

using Fields = std::vector<std::pair<std::string_view, std::string>>;

std::string form_of(const Fields& fields) {
  Strings pairs;
  for (const auto& [name, value] : fields)
    pairs.push_back(fmt::format("{}={}", name, http::percent_encode(value)));
  return join(pairs, "&");
}

std::string verifier_of(const std::string& secret) { return digest("verifier " + secret); }
std::string nonce_of(const std::string& secret) { return digest("nonce " + secret); }

Json ask(const OidcConfig& config, const std::string& url, http::Request request = {}) {
  http::Url place = http::parse_url(url);
  if (!place.address.tls && !http::is_loopback(place.address.host))
    throw Error(Code::FailedPrecondition, "the identity provider's {} does not use https", quote(url));
  place.address.trust.ca_file = config.ca_file;
  request.target = place.target;
  request.headers.add("Accept", "application/json");
  request.headers.add("User-Agent", "tbhub");
  const http::Response response =
      http::fetch(place.address, request, {.timeout = kProviderTimeout, .max_body_bytes = kMaxAnswerBytes});
  if (response.status == 200) return parse_json(response.body);
  // The message leaves out the rest of the body, which may repeat the request's secrets.
  const Json body = Json::parse(response.body, nullptr, false);
  throw Error(
      Code::FailedPrecondition,
      "the identity provider answered {} {} at {}; try again, or have the master's oidc settings checked",
      response.status, quote(body.is_object() ? body.value("error", "") : ""), quote(url));
}

}  // namespace

std::string IdentityProvider::state_of(const std::string& secret) { return digest("state " + secret); }

Json IdentityProvider::discover() {
  if (const Lock lock(mutex_); now() < discovered_at_ + kDiscoveryLasts) return parse_json(discovered_);
  Json document = ask(config_, config_.issuer + "/.well-known/openid-configuration");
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
                {"client_id", config_.client_id},
                {"code_verifier", verifier_of(secret)}};
  const Strings methods =
      provider.value("token_endpoint_auth_methods_supported", Strings{"client_secret_basic"});
  if (!config_.client_secret.empty() && contains(methods, "client_secret_basic")) {
    exchange.headers.add("Authorization", "Basic " + base64(http::percent_encode(config_.client_id) + ":" +
                                                            http::percent_encode(config_.client_secret)));
  } else if (!config_.client_secret.empty()) {
    fields.emplace_back("client_secret", config_.client_secret);
  }
  exchange.body = form_of(fields);
  const Json tokens = ask(config_, provider.at("token_endpoint"), exchange);

  // The keys are fetched each time, so a rotation is never missed.
  Json claims = verified_claims(tokens.at("id_token"), ask(config_, provider.at("jwks_uri")),
                                {provider.at("issuer"), config_.client_id, nonce_of(secret), now()});
  const bool is_complete = claims.contains(config_.name_claim) && claims.contains(config_.groups_claim) &&
                           (config_.allowed_domains.empty() || claims.contains("email"));
  if (!is_complete && provider.contains("userinfo_endpoint")) {
    Json more = ask(config_, provider.at("userinfo_endpoint"),
                    {.headers = {{"Authorization", "Bearer " + tokens.value("access_token", "")}}});
    if (claims.at("sub") != more.value("sub", Json()))
      throw Error(Code::PermissionDenied, "the identity provider named two different people");
    more.update(claims);
    claims = std::move(more);
  }
  return person_in(claims, config_);
}

}  // namespace tbhub::master
