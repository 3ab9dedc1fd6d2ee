// Logging a terminal in by a code, which its user enters in any browser.

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"
#include "master/api/sessions.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master::api {
namespace {

constexpr Duration kCodeLifetime = 10min;
/// No vowels, so no words, and nothing that looks like a digit.
constexpr std::string_view kCodeLetters = "BCDFGHJKLMNPQRSTVWXZ";
constexpr std::size_t kCodeLength = 8;

std::string letters_of(std::string_view typed) {
  std::string code = upper(typed);
  std::erase_if(code, [](char c) { return !contains(kCodeLetters, c); });
  return code;
}

}  // namespace

http::Response start_device_login(const Call& call) {
  call.master.throttles.by_address.charge("device " + http::party_of(call.request.peer_address), now());
  const std::string secret = random_secret();
  std::string code;
  while (code.size() < kCodeLength) code += kCodeLetters[random_below(kCodeLetters.size())];
  const Time expiry = now() + kCodeLifetime;
  DeviceLoginStore(call.master.database).add(digest(secret), code, call.request.peer_address, expiry);
  return reply({{"deviceCode", secret},
                {"userCode", code.insert(kCodeLength / 2, "-")},
                {"url", call.base_url() + "/device"},
                {"expiryTime", format_time(expiry)}});
}

http::Response collect_device_login(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"deviceCode"});
  const std::optional<std::string> confirmer =
      DeviceLoginStore(call.master.database).collect(digest(body["deviceCode"].required_text()));
  if (confirmer == "") return reply({{"pending", true}});
  const CredentialPtr voucher = call.master.credentials.find(confirmer.value_or(""));
  const UserPtr user = voucher ? call.master.accounts.user(voucher->user_id) : nullptr;
  if (!user || !user->active) throw Error(Code::NotFound, "the code has expired; run `tbhub login` again");
  return reply({{"pending", false},
                {"token", open_session(call, *user, "code", voucher.get())},
                {"user", user_object(*user, *user)}});
}

http::Response show_device_page(const Call& call) { return web::device_page(200, call.user(), ""); }

http::Response submit_device_page(const Call& call) {
  try {
    const std::string key = fmt::format("codes of {}", call.user().id);
    call.master.throttles.by_name_and_address.charge(key, now());
    const std::optional<std::string> address =
        DeviceLoginStore(call.master.database)
            .confirm(letters_of(http::Query(call.request.body).get("code")), *call.caller.credential);
    if (!address)
      throw Error(Code::NotFound, "No terminal waits with that code. Check it, or run tbhub login again.");
    call.master.throttles.by_name_and_address.refund(key);
    call.audit("login.confirm", "a terminal at " + *address);
    return web::device_confirmed_page(call.user());
  } catch (const Error& error) {
    return web::device_page(http::error_response(error).status, call.user(), error.what());
  }
}

}  // namespace tbhub::master::api
