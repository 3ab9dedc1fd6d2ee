#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master::api {
namespace {

constexpr Duration kOneUseTicketLifetime = 2min;
constexpr Duration kReusableTicketLifetime = 12h;

/// An empty token clears the cookie.
http::Response with_cookie(const Call& call, http::Response response, std::string_view token) {
  const bool tls = call.master.config.external_url.starts_with("https://");
  response.headers.add(
      "Set-Cookie", fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}", kSessionCookie, token,
                                token.empty() ? 0 : kSessionLifetime / 1s, tls ? "; Secure" : ""));
  return response;
}

/// Leads only to our own pages, whatever a link asks for.
http::Response onward(const Call& call) {
  const std::string target = call.query().get("redirect");
  const bool local = target.starts_with('/') && !target.starts_with("//") && printable(target) == target &&
                     target.find_first_of("\\\t") == std::string::npos;
  return http::redirect(303, local ? target : "/");
}

}  // namespace

http::Response log_in(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"username", "password", "isHashed"});
  const std::string password = body["password"].text();
  const UserPtr user = call.master.accounts.check_password(
      body["username"].required_text(), body["isHashed"].boolean(false) ? password : prehash(password));
  const std::string token = call.master.accounts.open_session(*user);
  return with_cookie(call, reply({{"token", token}, {"user", user_object(*user)}}), token);
}

http::Response log_out(const Call& call) {
  call.master.accounts.close_session(call.request);
  return with_cookie(call, empty_reply(), "");
}

http::Response get_me(const Call& call) { return reply({{"user", user_object(*call.user)}}); }

http::Response create_ticket(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"reusable"});
  const bool reusable = body["reusable"].boolean(false);
  const Duration lifetime = reusable ? kReusableTicketLifetime : kOneUseTicketLifetime;
  return reply({{"ticket", call.master.accounts.issue_ticket(call.request, lifetime, reusable)},
                {"expiryTime", format_time(now() + lifetime)}});
}

http::Response show_login_page(const Call& call) {
  Accounts& accounts = call.master.accounts;
  const std::string ticket = call.query().get("ticket");
  if (const UserPtr user = accounts.redeem_ticket(ticket))
    return with_cookie(call, onward(call), accounts.open_session(*user));
  if (call.user) return onward(call);
  return web::login_page(200, "",
                         ticket.empty() ? "" : "That link has expired. Log in, or run tbhub open again.");
}

http::Response submit_login_page(const Call& call) {
  const http::Query form(call.request.body);
  const std::string name(trim(form.get("username")));
  try {
    const UserPtr user = call.master.accounts.check_password(name, prehash(form.get("password")));
    return with_cookie(call, onward(call), call.master.accounts.open_session(*user));
  } catch (const Error& error) {
    return web::login_page(
        http::error_response(error).status, name,
        error.code() == Code::Unauthenticated ? "Wrong user name or password." : error.what());
  }
}

http::Response submit_logout(const Call& call) {
  call.master.accounts.close_session(call.request);
  return with_cookie(call, http::redirect(303, "/login"), "");
}

}  // namespace tbhub::master::api
