// Logging a terminal in by a code, which its user enters in any browser.

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/http/forwarded.hpp"
#include "master/accounts/device_login_table.hpp"
#include "master/accounts/sessions.hpp"
#include "master/accounts/views.hpp"
#include "master/http/replies.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kCodeLifetime = 10min;
/// Without vowels a code spells no word, and none of these letters looks like a digit.
constexpr std::string_view kCodeLetters = "BCDFGHJKLMNPQRSTVWXZ";
constexpr std::size_t kCodeLength = 8;

std::string letters_of(std::string_view typed) {
  std::string code = upper(typed);
  std::erase_if(code, [](char c) { return !contains(kCodeLetters, c); });
  return code;
}

http::Response start_device_login(const AccountServices& services, const Call& call) {
  services.throttles.by_address.charge("device " + http::rate_limit_key(call.request.peer_address), now());
  const std::string secret = random_secret();
  std::string code;
  while (code.size() < kCodeLength) code += kCodeLetters[random_below(kCodeLetters.size())];
  const Time expiry = now() + kCodeLifetime;
  DeviceLoginTable(services.database).add(digest(secret), code, call.request.peer_address, expiry);
  return reply({{"deviceCode", secret},
                {"userCode", code.insert(kCodeLength / 2, "-")},
                {"url", call.base_url() + "/device"},
                {"expiryTime", format_time(expiry)}});
}

http::Response collect_device_login(const AccountServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"deviceCode"});
  const std::optional<std::string> confirmer =
      DeviceLoginTable(services.database).collect(digest(body["deviceCode"].required_text()));
  if (confirmer == "") return reply({{"pending", true}});
  const CredentialPtr proof = services.credentials.find(confirmer.value_or(""));
  const UserPtr user = proof ? services.accounts.user(proof->user_id) : nullptr;
  if (!user || !user->active) throw Error(Code::NotFound, "the code has expired; run `tbhub login` again");
  return reply({{"pending", false},
                {"token", open_session(services, call, *user, "code", proof.get())},
                {"user", user_object(*user, *user)}});
}

http::Response show_device_page(const Call& call) {
  return web::device_page(200, call.user(), "", web::place_at_master(call.request));
}

http::Response submit_device_page(const AccountServices& services, const Call& call) {
  try {
    const std::string key = fmt::format("codes of {}", call.user().id);
    services.throttles.by_name_and_address.charge(key, now());
    const std::optional<std::string> address =
        DeviceLoginTable(services.database)
            .confirm(letters_of(http::Query(call.request.body).get("code")), *call.caller.credential);
    if (!address)
      throw Error(Code::NotFound, "No terminal waits with that code. Check it, or run tbhub login again.");
    services.throttles.by_name_and_address.refund(key);
    call.audit("login.confirm", "a terminal at " + *address);
    return web::device_confirmed_page(call.user(), web::place_at_master(call.request));
  } catch (const Error& error) {
    return web::device_page(http::error_response(error).status, call.user(), error.what(),
                            web::place_at_master(call.request));
  }
}

}  // namespace

RouteTable<AccountServices> device_login_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/auth/device", Open, Worker, Fail}, start_device_login},
      {{"POST", "/api/v1/auth/device/token", Open, Worker, Fail}, collect_device_login},
      {{"GET", "/device", User, Inline, Retry}, show_device_page},
      {{"POST", "/device", User, Worker, Fail}, submit_device_page},
  };
}

}  // namespace tbhub::master
