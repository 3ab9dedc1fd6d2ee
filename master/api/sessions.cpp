#include "master/api/sessions.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master::api {
namespace {

using Kind = Credential::Kind;

constexpr Duration kOneUseTicketLifetime = 2min;
constexpr Duration kReusableTicketLifetime = 12h;
/// Marks a browser that has known a user's password. Its tries are counted apart from those of its address,
/// which a stranger may share.
constexpr std::string_view kKnownCookie = "tbhub-known";
constexpr Duration kKnownLifetime = std::chrono::days(365);

std::string known_mark(const User& user) { return digest("known " + user.password_hash); }

http::Response onward(const Call& call) {
  return http::redirect(303, local_target(call.query().get("redirect")));
}

/// A try is counted before the hash and refunded after, so tries at once get no further than tries in turn.
UserPtr check_password(const Call& call, const std::string& name, const std::string& prehashed) {
  LoginThrottles& throttles = call.master.throttles;
  const UserPtr named = call.master.accounts.organisation()->user_named(name);
  const auto marks = call.request.cookies(call.master.config.site.cookie_name(kKnownCookie, call.request));
  const bool is_known =
      named && !named->remote && !marks.empty() && secrets_equal(marks.front(), known_mark(*named));
  const std::string party = is_known ? known_mark(*named) : http::party_of(call.request.peer_address);
  const std::string pair = digest(party + " " + name);
  throttles.by_name_and_address.charge(pair, now());
  try {
    throttles.by_address.charge(party, now());
  } catch (const Error&) {
    throttles.by_name_and_address.refund(pair);
    throw;
  }
  try {
    UserPtr user = call.master.accounts.check_password(name, prehashed);
    throttles.by_name_and_address.refund(pair);
    throttles.by_address.refund(party);
    return user;
  } catch (const Error& error) {
    // What is no user's name may be a password in the wrong field.
    call.audit_as(named ? name : "", "login.failed", "password", error.what());
    throw;
  }
}

http::Response with_known_mark(const Call& call, http::Response response, const User& user) {
  if (call.request.is_from_browser())
    response.headers.push_back(
        call.master.config.site.cookie(kKnownCookie, known_mark(user), kKnownLifetime, call.request));
  return response;
}

web::LoginForm login_form(const Call& call, const std::string& user_name, const std::string& problem) {
  return {call.master.config.oidc.label, user_name, problem};
}

void close_session(const Call& call) {
  call.master.credentials.revoke(*call.caller.credential);
  call.audit("logout", "");
}

}  // namespace

std::string open_session(const Call& call, const User& user, std::string_view method,
                         const Credential* voucher) {
  Credentials& credentials = call.master.credentials;
  std::string token =
      voucher == nullptr ? credentials.open_session(user) : credentials.derive_session(*voucher);
  call.audit_as(user.name, "login", method, "");
  return token;
}

http::Response with_session_cookie(const Call& call, http::Response response, std::string_view token) {
  response.headers.push_back(
      call.master.config.site.cookie(kSessionCookie, token, kSessionLifetime, call.request));
  return response;
}

http::Response log_in(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"username", "password", "isHashed"});
  const std::string password = body["password"].text();
  const UserPtr user = check_password(call, body["username"].required_text(),
                                      body["isHashed"].boolean(false) ? password : prehash(password));
  const std::string token = open_session(call, *user, "password");
  const http::Response response = reply({{"token", token}, {"user", user_object(*user, *user)}});
  return with_known_mark(call, with_session_cookie(call, response, token), *user);
}

http::Response log_out(const Call& call) {
  close_session(call);
  return with_session_cookie(call, empty_reply(), "");
}

http::Response get_me(const Call& call) { return reply({{"user", user_object(call.user(), call.user())}}); }

http::Response create_ticket(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"reusable"});
  const bool reusable = body["reusable"].boolean(false);
  const Duration lifetime = reusable ? kReusableTicketLifetime : kOneUseTicketLifetime;
  const Kind kind = reusable ? Kind::ReusableTicket : Kind::LoginTicket;
  return reply({{"ticket", call.master.credentials.issue_for(call.caller, kind, lifetime)},
                {"expiryTime", format_time(now() + lifetime)}});
}

http::Response show_login_page(const Call& call) {
  Credentials& credentials = call.master.credentials;
  const std::string ticket = call.query().get("ticket");
  Caller holder = credentials.caller(ticket, {Kind::ReusableTicket});
  if (!holder.user) holder = credentials.redeem(ticket, Kind::LoginTicket);
  if (!holder.user) {
    if (call.caller.user) return onward(call);
    const char* problem = ticket.empty() ? "" : "That link has expired. Log in, or run tbhub open again.";
    return web::login_page(200, login_form(call, "", problem));
  }
  if (!call.caller.user)
    return with_session_cookie(call, onward(call),
                               open_session(call, *holder.user, "link", holder.credential.get()));
  // Or any page, a board's too, could swap the session for its author's by leading the browser here.
  if (call.user().id != holder.user->id) {
    throw Error(Code::FailedPrecondition, "this link logs in as {}, but you are {}; log out first to use it",
                quote(holder.user->name), quote(call.user().name));
  }
  return onward(call);
}

http::Response submit_login_page(const Call& call) {
  const http::Query form(call.request.body);
  const std::string name(trim(form.get("username")));
  try {
    const UserPtr user = check_password(call, name, prehash(form.get("password")));
    return with_known_mark(
        call, with_session_cookie(call, onward(call), open_session(call, *user, "password")), *user);
  } catch (const Error& error) {
    const char* problem =
        error.code() == Code::Unauthenticated ? "Wrong user name or password." : error.what();
    return web::login_page(http::error_response(error).status, login_form(call, name, problem));
  }
}

http::Response submit_logout(const Call& call) {
  close_session(call);
  return with_session_cookie(call, http::redirect(303, "/login"), "");
}

}  // namespace tbhub::master::api
