#pragma once

#include "common/base/time.hpp"
#include "common/http/url.hpp"
#include "master/auth/accounts.hpp"

namespace tbhub::master {

struct GroupRule {
  std::string group;
  std::string workspace;
  Role role = Role::Viewer;
};

struct OidcConfig {
  /// Empty turns single sign-on off.
  std::string issuer;
  /// What the login page calls it.
  std::string label;
  std::string client_id;
  std::string client_secret;
  std::string ca_file;
  Strings scopes;
  /// Adds the scope `groups`, if the provider has it.
  bool asks_for_groups = false;
  std::string name_claim;
  std::string display_name_claim;
  std::string groups_claim;
  bool adds_users = false;
  /// If there are any, only those sign on whose address is in one of the domains, and who are in one of the
  /// groups.
  Strings allowed_domains;
  Strings required_groups;
  std::vector<GroupRule> groups;
  /// If there are any, they decide who of the provider's users is an admin.
  Strings admin_groups;

  [[nodiscard]] bool uses_groups() const {
    return !(groups.empty() && admin_groups.empty() && required_groups.empty());
  }
};

/// Whom the provider vouches for.
struct Person {
  std::string subject;
  std::string name;
  std::string display_name;
  /// Of an address that the provider vouches for, in lower case. Empty if there is none.
  std::string domain;
  /// Absent if the provider did not say, as Entra does not for somebody in many groups.
  std::optional<Strings> groups;
};

/// OpenID Connect's authorization code flow with PKCE. All that one sign-on needs follows from a secret that
/// the browser holds, so the master keeps nothing. Calls block.
class IdentityProvider {
 public:
  explicit IdentityProvider(const OidcConfig& config) : config_(config) {}

  static std::string state_of(const std::string& secret);
  std::string authorization_url(const std::string& secret, const std::string& callback_url);
  Person identify(const std::string& code, const std::string& secret, const std::string& callback_url);

 private:
  Json discover();

  const OidcConfig& config_;
  std::mutex mutex_;
  std::string discovered_;
  Time discovered_at_;
};

/// Reads the verified claims. Throws if they name no user.
Person person_in(const Json& claims, const OidcConfig& config);
/// Throws unless the operator lets this person in. `has_signed_on` is for one who has been let in before.
void require_welcome(const Person& person, const OidcConfig& config, bool has_signed_on);
/// The person's user, added if need be, with the roles that their groups give.
UserPtr admit(const Person& person, const OidcConfig& config, Accounts& accounts);

}  // namespace tbhub::master
