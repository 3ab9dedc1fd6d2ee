#include <nlohmann/json.hpp>

#include <array>

#include "common/base/crypto.hpp"
#include "master/accounts/lookup.hpp"
#include "master/accounts/routes.hpp"
#include "master/accounts/short_names.hpp"
#include "master/accounts/views.hpp"
#include "master/config/values.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

/// The fields that only an admin may set.
constexpr std::array<std::string_view, 7> kAdminsFields{"username", "shortName",      "admin", "active",
                                                        "remote",   "agentUserGroup", "quota"};

http::Response described(const Call& call, const User& user) {
  return reply({{"user", user_object(user, call.user())}});
}

/// Returns the hash of the request's password, or nothing if it gives none.
std::string hash_in(const Setting& body) {
  if (!body["password"].present()) return "";
  const std::string password = body["password"].text();
  // Determined's clients send a hash, and check the length themselves.
  require_long_enough(password, "password");
  return hash_password(body["isHashed"].boolean(false) ? password : prehash(password));
}

std::string read_user_name(const Setting& setting) {
  std::string name = read_display_name(setting);
  if (!is_valid_user_name(name))
    setting.fail("expected a printable name with no slash, no dot in front, and no space at either end");
  return name;
}

/// Sets the fields that are given, and a new password if `hash` holds one.
void apply_user_fields(const Setting& fields, const std::string& hash, User& user) {
  if (fields["username"].present() || user.name.empty()) user.name = read_user_name(fields["username"]);
  if (fields["shortName"].present()) user.short_name = read_user_name(fields["shortName"]);
  if (fields["displayName"].present()) user.display_name = read_display_name(fields["displayName"]);
  user.admin = fields["admin"].boolean(user.admin);
  user.active = fields["active"].boolean(user.active);
  if (fields["quota"].present()) user.quota = read_quota(fields["quota"]);
  if (const Setting account = fields["agentUserGroup"]; account.present()) {
    account.allow_keys({"agentUser", "agentGroup", "agentUid", "agentGid"});
    user.account = read_account(account, "agent");
  }
  // Setting `remote` again frees the name for whoever next signs on with it.
  if (fields["remote"].present()) user.subject.clear();
  user.remote = fields["remote"].boolean(user.remote);
  if (user.remote && !hash.empty())
    throw Error(Code::InvalidArgument, "password: {} uses single sign-on, and has none here",
                quote(user.name));
  if (user.remote || !hash.empty()) user.password_hash = hash;
  if (!user.remote && user.password_hash.empty())
    throw Error(Code::InvalidArgument, "password: every user needs one, or else single sign-on");
}

void require_provider_for(const AccountServices& services, const Setting& remote) {
  if (remote.boolean(false) && services.oidc.issuer.empty())
    remote.fail("this master has no single sign-on; give the user a password");
}

std::string summary_of(const Setting& fields, const std::string& hash) {
  Strings parts;
  for (const std::string_view name : kAdminsFields) {
    if (fields[name].present())
      parts.push_back(fmt::format("{} {}", name, dump_json(fields[name].to_json())));
  }
  if (fields["displayName"].present()) parts.emplace_back("display name");
  if (!hash.empty()) parts.emplace_back("password");
  return join(parts, ", ");
}

http::Response list_users(const Call& call) {
  const http::Query query = call.query();
  const OrganisationPtr organisation = call.organisation();
  std::vector<UserPtr> users;
  for (const auto& [id, user] : organisation->users) {
    if (query.get("active").empty() || user->active == query.flag("active")) users.push_back(user);
  }
  const Page page(query, users.size());
  Json list = Json::array();
  for (std::size_t i = page.begin; i < page.end; ++i) list.push_back(user_object(*users[i], call.user()));
  return reply({{"users", list}, {"pagination", page.pagination()}});
}

http::Response get_user(const Call& call) { return described(call, *user_with_id(call, call.parameter)); }

http::Response get_user_by_name(const Call& call) {
  return described(call, *user_named(call, call.parameter));
}

http::Response create_user(const AccountServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"user", "password", "isHashed"});
  const Setting fields = body["user"];
  fields.allow_keys(
      {"username", "shortName", "displayName", "admin", "active", "remote", "agentUserGroup", "quota"});
  require_provider_for(services, fields["remote"]);
  // For a remote user, `det` sends an empty password.
  const std::string hash = body["password"].text().empty() ? "" : hash_in(body);
  User user;
  apply_user_fields(fields, hash, user);
  if (user.short_name.empty()) {
    const std::string domain = domain_of_address(user.name);
    const bool is_at_home = services.oidc.allowed_domains.empty()
                                ? is_first_domain(*call.organisation(), domain)
                                : services.oidc.is_home_domain(domain);
    user.short_name = choose_short_name(*call.organisation(), user.name, is_at_home);
  }
  const UserPtr added = services.accounts.add_user(user);
  call.audit("user.create", added->name, summary_of(fields, ""));
  return described(call, *added);
}

http::Response patch_user(const AccountServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"password", "isHashed", "username", "shortName", "displayName", "admin", "active",
                   "remote", "agentUserGroup", "quota"});
  const UserPtr target = user_with_id(call, call.parameter);
  const bool own = target->id == call.user().id;
  const auto is_given = [&body](std::string_view name) { return body[name].present(); };
  if (!call.user().admin && (!own || std::ranges::any_of(kAdminsFields, is_given)))
    throw Error(Code::PermissionDenied,
                "you may change only your own password and display name; ask an admin");
  if (own && call.user().admin &&
      (!body["admin"].boolean(true) || !body["active"].boolean(true) || body["remote"].boolean(false)))
    throw Error(Code::FailedPrecondition,
                "that could leave the cluster without an admin; have another admin do it");
  require_provider_for(services, body["remote"]);
  const std::string hash = hash_in(body);
  const UserPtr changed =
      services.accounts.change_user(target->id, [&](User& user) { apply_user_fields(body, hash, user); });
  if (!changed->active || changed->password_hash != target->password_hash ||
      changed->subject != target->subject) {
    using enum Credential::Kind;
    std::vector<Credential::Kind> ended{Session};
    // An admin resets a password that may have been stolen, and with it a thief could have made tokens.
    if (!own) ended.push_back(Token);
    if (!changed->active) ended.clear();
    services.credentials.revoke_of_user(changed->id, ended, call.caller.credential->digest);
  }
  call.audit("user.change", target->name, summary_of(body, hash));
  return described(call, *changed);
}

}  // namespace

RouteTable<AccountServices> user_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/users", User, Worker, Retry}, list_users},
      {{"POST", "/api/v1/users", Admin, Password, Fail}, create_user},
      {{"GET", "/api/v1/users/{id}", User, Worker, Retry}, get_user},
      {{"PATCH", "/api/v1/users/{id}", User, Password, Fail}, patch_user},
      {{"GET", "/api/v1/users/{id}/by-username", User, Worker, Retry}, get_user_by_name},
  };
}

}  // namespace tbhub::master
