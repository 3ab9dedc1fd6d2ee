#include "master/auth/oidc.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/http/client.hpp"
#include "master/auth/id_token.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kAnswerLimit = 10s;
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
      http::fetch(place.address, request, {.timeout = kAnswerLimit, .max_body_bytes = kMaxAnswerBytes});
  if (response.status == 200) return parse_json(response.body);
  // Not the whole body, which may repeat what it was sent.
  const Json body = Json::parse(response.body, nullptr, false);
  throw Error(
      Code::FailedPrecondition,
      "the identity provider answered {} {} at {}; try again, or have the master's oidc settings checked",
      response.status, quote(body.is_object() ? body.value("error", "") : ""), quote(url));
}

Person person_in(const Json& claims, const OidcConfig& config) {
  Person person{
      fmt::format("{} {}", claims.at("iss").get<std::string>(), claims.at("sub").get<std::string>()),
      claims.value(config.name_claim, ""),
      printable(claims.value(config.display_name_claim, "").substr(0, 200))};
  if (!is_valid_user_name(person.name)) {
    throw Error(
        Code::PermissionDenied,
        "the identity provider's claim {} is {}, which is no user name; set oidc.authentication_claim",
        config.name_claim, quote(person.name));
  }
  if (const Json verified = claims.value("email_verified", Json());
      config.name_claim == "email" && (verified == false || verified == "false"))
    throw Error(Code::PermissionDenied, "verify your email address at the identity provider first");
  for (const Json& group : claims.value(config.groups_claim, Json::array())) person.groups.push_back(group);
  return person;
}

/// A user with a password is never taken over by somebody who has the same name at the provider.
UserPtr user_of(const Person& person, const OidcConfig& config, Accounts& accounts) {
  const OrganisationPtr organisation = accounts.organisation();
  for (const auto& [id, user] : organisation->users) {
    if (user->remote && user->subject == person.subject) return user;
  }
  UserPtr named = organisation->user_named(person.name);
  if (named && named->remote && named->subject.empty()) return named;
  if (named) {
    throw Error(Code::PermissionDenied,
                "the name {} belongs to another user here; if that is you, have an admin run `tbhub user "
                "edit NAME --sso`",
                quote(person.name));
  }
  if (!config.adds_users)
    throw Error(Code::PermissionDenied, "there is no user {} here; ask an admin", quote(person.name));
  return accounts.add_user({.name = person.name, .remote = true, .subject = person.subject});
}

}  // namespace

std::string IdentityProvider::state_of(const std::string& secret) { return digest("state " + secret); }

Json IdentityProvider::discover() {
  if (const std::lock_guard lock(mutex_); now() < discovered_at_ + kDiscoveryLasts)
    return parse_json(discovered_);
  Json document = ask(config_, config_.issuer + "/.well-known/openid-configuration");
  const std::string issuer = document.value("issuer", "");
  if (issuer != config_.issuer && issuer != config_.issuer + "/")
    throw Error(Code::FailedPrecondition, "the identity provider calls itself {}; make that oidc.idp_sso_url",
                quote(issuer));
  const std::lock_guard lock(mutex_);
  discovered_ = dump_json(document);
  discovered_at_ = now();
  return document;
}

std::string IdentityProvider::authorization_url(const std::string& secret, const std::string& callback_url) {
  const std::string endpoint = discover().at("authorization_endpoint");
  return endpoint + (contains(endpoint, '?') ? "&" : "?") +
         form_of({{"response_type", "code"},
                  {"client_id", config_.client_id},
                  {"redirect_uri", callback_url},
                  {"scope", join(config_.scopes, " ")},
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
  if (!(claims.contains(config_.name_claim) && claims.contains(config_.groups_claim)) &&
      provider.contains("userinfo_endpoint")) {
    Json more = ask(config_, provider.at("userinfo_endpoint"),
                    {.headers = {{"Authorization", "Bearer " + tokens.value("access_token", "")}}});
    if (claims.at("sub") != more.value("sub", Json()))
      throw Error(Code::PermissionDenied, "the identity provider named two different people");
    more.update(claims);
    claims = std::move(more);
  }
  return person_in(claims, config_);
}

UserPtr admit(const Person& person, const OidcConfig& config, Accounts& accounts) {
  const UserPtr known = user_of(person, config, accounts);
  if (!known->active) throw Error(Code::PermissionDenied, "this user is not active; ask an admin");
  const auto is_in = [&person](const std::string& group) { return contains(person.groups, group); };
  const OrganisationPtr organisation = accounts.organisation();
  return accounts.change_user(known->id, [&](User& user) {
    user.subject = person.subject;
    if (!person.display_name.empty()) user.display_name = person.display_name;
    if (!config.admin_groups.empty()) user.admin = std::ranges::any_of(config.admin_groups, is_in);
    for (auto& [id, membership] : user.memberships) membership.from_provider = Role::None;
    for (const GroupRule& rule : config.groups) {
      const Workspace* workspace = organisation->workspace_named(rule.workspace);
      if (workspace == nullptr || workspace->id == kDefaultWorkspaceId || !is_in(rule.group)) continue;
      Role& role = user.memberships[workspace->id].from_provider;
      role = std::max(role, rule.role);
    }
  });
}

}  // namespace tbhub::master
