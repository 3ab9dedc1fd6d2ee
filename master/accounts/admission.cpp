// Who gets in by single sign-on, and with which rights.

#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "master/accounts/oidc.hpp"
#include "master/accounts/short_names.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxDisplayNameBytes = 200;

bool is_unverified(const Json& claims, const OidcConfig& config) {
  if (config.trusts_unverified_email) return false;
  const Json verified = claims.value("email_verified", Json());
  return verified == false || verified == "false";
}

std::string domain_in(const Json& claims, const OidcConfig& config) {
  // Anybody can have a Google account with an address that was once theirs. Only `hd` names an organisation.
  if (claims.at("iss") == "https://accounts.google.com") return lower(claims.value("hd", ""));
  const std::string address = claims.value("email", "");
  return is_unverified(claims, config) ? "" : domain_of_address(address);
}

bool is_in_any(const Strings& groups, const Strings& wanted) {
  return std::ranges::find_first_of(groups, wanted) != groups.end();
}

/// Finds or adds the person's user. A user with a password is never taken over by somebody with the same name
/// at the provider.
UserPtr user_of(const Person& person, const OidcConfig& config, Accounts& accounts) {
  const OrganisationPtr organisation = accounts.organisation();
  for (const auto& [id, user] : organisation->users) {
    if (!user->remote || user->subject != person.subject) continue;
    require_admissible(person, config, true);
    return user;
  }
  require_admissible(person, config, false);
  UserPtr named = organisation->user_named(person.name);
  if (named && named->remote && named->subject.empty()) return named;
  if (named) {
    throw Error(Code::PermissionDenied,
                "the name {} belongs to another user here; if that is you, have an admin run `tbhub user "
                "edit NAME --sso`",
                quote(person.name));
  }
  if (!config.adds_users) {
    throw Error(Code::PermissionDenied,
                "there is no user {} here; have an admin run `tbhub user create NAME --sso`, or set "
                "oidc.allowed_domains or oidc.required_groups",
                quote(person.name));
  }
  const bool is_at_home =
      config.is_home_domain(person.domain) && config.is_home_domain(domain_of_address(person.name));
  return accounts.add_user({.name = person.name,
                            .short_name = choose_short_name(*organisation, person.name, is_at_home),
                            .remote = true,
                            .subject = person.subject});
}

void grant_roles(const Strings& groups, const OidcConfig& config, const Organisation& organisation,
                 User& user) {
  if (!config.admin_groups.empty()) user.admin = is_in_any(groups, config.admin_groups);
  for (auto& [id, membership] : user.memberships) membership.from_provider = Role::None;
  for (const GroupRule& rule : config.groups) {
    const Workspace* workspace = organisation.workspace_named(rule.workspace);
    if (workspace == nullptr || workspace->id == kDefaultWorkspaceId || !contains(groups, rule.group))
      continue;
    Role& role = user.memberships[workspace->id].from_provider;
    role = std::max(role, rule.role);
  }
}

}  // namespace

Person person_in(const Json& claims, const OidcConfig& config) {
  Person person{
      fmt::format("{} {}", claims.at("iss").get<std::string>(), claims.at("sub").get<std::string>()),
      claims.value(config.name_claim, ""),
      printable(claims.value(config.display_name_claim, "").substr(0, kMaxDisplayNameBytes)),
      domain_in(claims, config)};
  if (!is_valid_user_name(person.name)) {
    throw Error(
        Code::PermissionDenied,
        "the identity provider's claim {} is {}, which is no user name; set oidc.authentication_claim",
        config.name_claim, quote(person.name));
  }
  if (config.name_claim == "email" && is_unverified(claims, config))
    throw Error(Code::PermissionDenied,
                "the identity provider calls your email address unverified; verify it there. If it says so "
                "of everybody, as Authentik does, and people cannot choose their own address, an admin can "
                "set oidc.trust_unverified_email");
  if (const Json groups = claims.value(config.groups_claim, Json()); !groups.is_null())
    person.groups = groups.is_array() ? groups.get<Strings>() : Strings{groups.get<std::string>()};
  return person;
}

void require_admissible(const Person& person, const OidcConfig& config, bool has_signed_on) {
  if (!config.allowed_domains.empty() && !contains(config.allowed_domains, person.domain)) {
    throw Error(Code::PermissionDenied,
                "{} has no verified address in the master's oidc.allowed_domains; sign on with your "
                "organisation's account",
                quote(person.name));
  }
  if (config.required_groups.empty()) return;
  if (!person.groups && !has_signed_on) {
    throw Error(
        Code::PermissionDenied,
        "the identity provider sent no claim {}, which oidc.required_groups needs; have it set to send one",
        quote(config.groups_claim));
  }
  if (person.groups && !is_in_any(*person.groups, config.required_groups)) {
    throw Error(Code::PermissionDenied, "{} is in none of the master's oidc.required_groups; ask an admin",
                quote(person.name));
  }
}

UserPtr admit(const Person& person, const OidcConfig& config, Accounts& accounts) {
  const UserPtr known = user_of(person, config, accounts);
  if (!known->active) throw Error(Code::PermissionDenied, "this user is not active; ask an admin");
  if (!person.groups && config.uses_groups()) {
    log::warning("the identity provider sent no claim {} for {}, whose roles therefore stay as they were",
                 quote(config.groups_claim), quote(known->name));
  }
  const OrganisationPtr organisation = accounts.organisation();
  return accounts.change_user(known->id, [&](User& user) {
    user.subject = person.subject;
    if (!person.display_name.empty()) user.display_name = person.display_name;
    if (person.groups) grant_roles(*person.groups, config, *organisation, user);
  });
}

}  // namespace tbhub::master
