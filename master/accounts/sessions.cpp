#include "master/accounts/sessions.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/http/forwarded.hpp"
#include "master/accounts/views.hpp"
#include "master/http/replies.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master {
namespace {

using Kind = Credential::Kind;

constexpr Duration kOneUseTicketLifetime = 2min;
constexpr Duration kReusableTicketLifetime = 12h;
/// Marks a browser that has logged in as a user before. Its attempts are counted apart from those of its
/// address, which a stranger may share.
constexpr std::string_view kKnownCookie = "tbhub-known";
constexpr Duration kKnownLifetime = std::chrono::days(365);

std::string known_mark(const User& user) { return digest("known " + user.password_hash); }

http::Response redirect_after_login(const Call& call) {
  return http::redirect(303, call.site().path_to(call.query().get("redirect")));
}

/// An attempt is counted before the hash and refunded after, so parallel attempts get no further than serial
/// ones.
UserPtr check_password(const AccountServices& services, const Call& call, const std::string& name,
                       const std::string& prehashed) {
  LoginThrottles& throttles = services.throttles;
  const UserPtr named = call.organisation()->user_named(name);
  const auto marks = call.request.cookies(call.site().cookie_name(kKnownCookie, call.request));
  const bool is_known =
      named && !named->remote && !marks.empty() && secrets_equal(marks.front(), known_mark(*named));
  const std::string party = is_known ? known_mark(*named) : http::rate_limit_key(call.request.peer_address);
  const std::string pair = digest(party + " " + name);
  throttles.by_name_and_address.charge(pair, now());
  try {
    throttles.by_address.charge(party, now());
  } catch (const Error&) {
    throttles.by_name_and_address.refund(pair);
    throw;
  }
  try {
    UserPtr user = services.accounts.check_password(name, prehashed);
    throttles.by_name_and_address.refund(pair);
    throttles.by_address.refund(party);
    return user;
  } catch (const Error& error) {
    // An unknown name is not recorded, because it may be a password in the wrong field.
    call.audit_as(named ? name : "", "login.failed", "password", error.what());
    throw;
  }
}

http::Response with_known_mark(const Call& call, http::Response response, const User& user) {
  if (call.request.is_from_browser())
    response.headers.push_back(
        call.site().cookie(kKnownCookie, known_mark(user), kKnownLifetime, call.request));
  return response;
}

web::LoginForm login_form(const AccountServices& services, const std::string& user_name,
                          const std::string& problem) {
  return {services.oidc.label, user_name, problem};
}

void close_session(const AccountServices& services, const Call& call) {
  services.credentials.revoke(*call.caller.credential);
  call.audit("logout", "");
}

http::Response log_in(const AccountServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"username", "password", "isHashed"});
  const std::string password = body["password"].text();
  const UserPtr user = check_password(services, call, body["username"].required_text(),
                                      body["isHashed"].boolean(false) ? password : prehash(password));
  const std::string token = open_session(services, call, *user, "password");
  const http::Response response = reply({{"token", token}, {"user", user_object(*user, *user)}});
  return with_known_mark(call, with_session_cookie(call, response, token), *user);
}

http::Response log_out(const AccountServices& services, const Call& call) {
  close_session(services, call);
  return with_session_cookie(call, empty_reply(), "");
}

http::Response get_me(const Call& call) { return reply({{"user", user_object(call.user(), call.user())}}); }

http::Response create_ticket(const AccountServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"reusable"});
  const bool reusable = body["reusable"].boolean(false);
  const Duration lifetime = reusable ? kReusableTicketLifetime : kOneUseTicketLifetime;
  const Kind kind = reusable ? Kind::ReusableTicket : Kind::LoginTicket;
  return reply({{"ticket", services.credentials.issue_for(call.caller, kind, lifetime)},
                {"expiryTime", format_time(now() + lifetime)}});
}

http::Response show_login_page(const AccountServices& services, const Call& call) {
  CredentialRegistry& credentials = services.credentials;
  const std::string ticket = call.query().get("ticket");
  Caller holder = credentials.caller(ticket, {Kind::ReusableTicket});
  if (!holder.user) holder = credentials.redeem(ticket, Kind::LoginTicket);
  if (!holder.user) {
    if (call.caller.user) return redirect_after_login(call);
    const char* problem = ticket.empty() ? "" : "That link has expired. Log in, or run tbhub open again.";
    return web::login_page(200, login_form(services, "", problem), web::place_at_master(call.request));
  }
  if (!call.caller.user)
    return with_session_cookie(call, redirect_after_login(call),
                               open_session(services, call, *holder.user, "link", holder.credential.get()));
  // Without this check, any page, a board's too, could swap the session for its author's by leading the
  // browser here.
  if (call.user().id != holder.user->id) {
    throw Error(Code::FailedPrecondition, "this link logs in as {}, but you are {}; log out first to use it",
                quote(holder.user->name), quote(call.user().name));
  }
  return redirect_after_login(call);
}

http::Response submit_login_page(const AccountServices& services, const Call& call) {
  const http::Query form(call.request.body);
  const std::string name(trim(form.get("username")));
  try {
    const UserPtr user = check_password(services, call, name, prehash(form.get("password")));
    return with_known_mark(call,
                           with_session_cookie(call, redirect_after_login(call),
                                               open_session(services, call, *user, "password")),
                           *user);
  } catch (const Error& error) {
    const char* problem =
        error.code() == Code::Unauthenticated ? "Wrong user name or password." : error.what();
    return web::login_page(http::error_response(error).status, login_form(services, name, problem),
                           web::place_at_master(call.request));
  }
}

http::Response submit_logout(const AccountServices& services, const Call& call) {
  close_session(services, call);
  return with_session_cookie(call, http::redirect(303, call.site().path_to("/login")), "");
}

}  // namespace

std::string open_session(const AccountServices& services, const Call& call, const User& user,
                         std::string_view method, const Credential* proof) {
  CredentialRegistry& credentials = services.credentials;
  std::string token = proof == nullptr ? credentials.open_session(user) : credentials.derive_session(*proof);
  call.audit_as(user.name, "login", method, "");
  return token;
}

http::Response with_session_cookie(const Call& call, http::Response response, std::string_view token) {
  response.headers.push_back(call.site().cookie(kSessionCookie, token, kSessionLifetime, call.request));
  return response;
}

RouteTable<AccountServices> session_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/auth/login", Open, Password, Retry}, log_in},
      {{"POST", "/api/v1/auth/logout", User, Worker, Fail}, log_out},
      {{"POST", "/api/v1/auth/tickets", User, Worker, Retry}, create_ticket},
      {{"GET", "/api/v1/me", User, Inline, Retry}, get_me},
      {{"GET", "/login", Open, Worker, Retry}, show_login_page},
      {{"POST", "/login", Open, Password, Retry}, submit_login_page},
      {{"POST", "/logout", User, Worker, Fail}, submit_logout},
  };
}

}  // namespace tbhub::master
