#pragma once

#include "common/base/time.hpp"
#include "common/http/url.hpp"
#include "master/accounts/auth/accounts.hpp"
#include "master/config/oidc.hpp"

namespace tbhub::master {

/// Somebody whom the identity provider has authenticated.
struct Person {
  std::string subject;
  std::string name;
  std::string display_name;
  /// The lower-case domain of a verified address, or empty.
  std::string domain;
  /// Absent if the provider sent no groups.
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
  Mutex mutex_;
  std::string discovered_ GUARDED_BY(mutex_);
  Time discovered_at_ GUARDED_BY(mutex_);
};

/// Reads the verified claims. Throws if they name no user.
Person person_in(const Json& claims, const OidcConfig& config);
/// Throws unless the operator lets this person in. `has_signed_on` means that they have been let in before.
void require_admissible(const Person& person, const OidcConfig& config, bool has_signed_on);
/// Returns the person's user, which is added if need be, with the roles that their groups give.
UserPtr admit(const Person& person, const OidcConfig& config, Accounts& accounts);

}  // namespace tbhub::master
