// The two steps of single sign-on that pass through the master.

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/http/forwarded.hpp"
#include "master/accounts/provider_calls.hpp"
#include "master/accounts/sessions.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kSignOnTimeout = 15min;
/// A cookie holds about 4 KB.
constexpr std::size_t kMaxTargetBytes = 3000;

void require_provider(const AccountServices& services) {
  if (services.oidc.issuer.empty())
    throw Error(Code::NotFound, "this master has no single sign-on; log in with a password");
}

std::string callback_url(const Call& call) { return call.base_url() + "/oidc/callback"; }

/// Each sign-on has its own cookie, as several tabs may sign on at once. The cookie holds the secret and the
/// page to return to.
std::string cookie_for(std::string_view state) { return "tbhub-sign-on-" + digest(state).substr(0, 8); }

template <class Question>
auto ask_provider(const Question& question) {
  try {
    return question();
  } catch (const Json::exception& error) {
    throw Error(Code::FailedPrecondition, "the identity provider's answer is not OpenID Connect: {}",
                error.what());
  }
}

std::string rights_of(const User& user, const Organisation& organisation) {
  Strings rights;
  if (user.admin) rights.emplace_back("admin");
  for (const auto& [id, membership] : user.memberships) {
    if (const Workspace* workspace = organisation.workspace(id))
      rights.push_back(fmt::format("{} of {}", to_string(membership.role()), workspace->name));
  }
  return rights.empty() ? "no roles" : join(rights, ", ");
}

UserPtr sign_on(const AccountServices& services, const Call& call, const std::string& secret) {
  const http::Query query = call.query();
  if (const std::string refusal = query.get("error"); !refusal.empty())
    throw Error(Code::PermissionDenied, "the identity provider refused with {}",
                describe_refusal(refusal, query.get("error_description")));
  const Person person =
      ask_provider([&] { return services.provider.identify(query.get("code"), secret, callback_url(call)); });
  const OrganisationPtr before = call.organisation();
  UserPtr user = admit(person, services.oidc, services.accounts);
  const UserPtr old = before->user(user->id);
  const std::string rights = rights_of(*user, *before);
  if (!old || rights_of(*old, *before) != rights)
    call.audit_as(user->name, old ? "user.change" : "user.create", user->name,
                  "by single sign-on: " + rights);
  return user;
}

http::Response start_sign_on(const AccountServices& services, const Call& call) {
  require_provider(services);
  const std::string secret = random_secret();
  std::string target = http::percent_encode(local_target(call.query().get("redirect")));
  if (target.size() > kMaxTargetBytes) target = "/";
  http::Response response = http::redirect(
      303, ask_provider([&] { return services.provider.authorization_url(secret, callback_url(call)); }));
  response.headers.push_back(call.site().cookie(cookie_for(IdentityProvider::state_of(secret)),
                                                secret + ":" + target, kSignOnTimeout, call.request));
  return response;
}

http::Response finish_sign_on(const AccountServices& services, const Call& call) {
  require_provider(services);
  const Site& site = call.site();
  const std::string state = call.query().get("state");
  const auto cookies = call.request.cookies(site.cookie_name(cookie_for(state), call.request));
  const std::string_view kept = cookies.empty() ? "" : cookies.front();
  const std::string secret(kept.substr(0, kept.find(':')));
  if (!contains(kept, ':') || !secrets_equal(IdentityProvider::state_of(secret), state)) {
    throw Error(Code::PermissionDenied,
                "this sign-on was not begun in this browser, or took over {}; log in again",
                format_duration(kSignOnTimeout));
  }
  const std::string party = http::rate_limit_key(call.request.peer_address);
  services.throttles.by_address.charge(party, now());
  try {
    const UserPtr user = sign_on(services, call, secret);
    services.throttles.by_address.refund(party);
    http::Response response =
        http::redirect(303, site.path_to(http::percent_decode(kept.substr(secret.size() + 1))));
    response.headers.push_back(site.cookie(cookie_for(state), "", {}, call.request));
    return with_session_cookie(call, response, open_session(services, call, *user, "single sign-on"));
  } catch (const Error& error) {
    call.audit_as("", "login.failed", "single sign-on", error.what());
    throw;
  }
}

}  // namespace

RouteTable<AccountServices> sign_on_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/oidc/sso", Open, SignOn, Retry}, start_sign_on},
      {{"GET", "/oidc/callback", Open, SignOn, Retry}, finish_sign_on},
  };
}

}  // namespace tbhub::master
