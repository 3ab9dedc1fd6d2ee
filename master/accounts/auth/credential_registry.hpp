#pragma once

#include <unordered_map>

#include "master/accounts/auth/accounts.hpp"
#include "master/accounts/auth/credential_table.hpp"

namespace tbhub::master {

constexpr Duration kSessionLifetime = std::chrono::days(7);
/// A saved notebook holds its frame's ticket, so that must not last.
constexpr Duration kFrameTicketLifetime = 2h;

/// Sessions, tokens, share links and tickets. Lookups come from memory and never block; changes go to the
/// database first.
class CredentialRegistry {
 public:
  using Kinds = std::initializer_list<Credential::Kind>;
  struct Issued {
    std::string secret;
    CredentialPtr credential;
  };

  /// A share link ends as `shares` has it, even if its row says later.
  CredentialRegistry(ConnectionPool& pool, const Accounts& accounts, ShareRules shares)
      : table_(pool), accounts_(accounts), shares_(shares) {}

  /// Reads these credentials again. No digests means all.
  void reload(const Strings& digests);

  /// Returns whom a secret of one of those kinds authenticates, or nobody. A secret for a single board counts
  /// only if that is `board_id`.
  [[nodiscard]] Caller caller(std::string_view secret, Kinds kinds, std::string_view board_id = {}) const;
  /// Returns the same caller with the rights that they have now, or nobody.
  [[nodiscard]] Caller refreshed(const Caller& caller) const;
  /// Returns null unless the credential is valid now.
  [[nodiscard]] CredentialPtr find(const std::string& secret_digest) const;
  /// Returns the newest first.
  [[nodiscard]] std::vector<CredentialPtr> select(
      const std::function<bool(const Credential&)>& is_wanted) const;

  /// Fills in the digest, the ID and the times.
  Issued issue(Credential credential, Duration lifetime);
  /// Issues a ticket or a pass that acts as the caller's own credential, and returns its secret.
  std::string issue_for(const Caller& caller, Credential::Kind kind, Duration lifetime,
                        const std::string& board_id = "");
  std::string open_session(const User& user);
  /// Opens a session for a login by a link or a code. The session lasts no longer than `proof`, and ends with
  /// the token behind `proof`, if there is one.
  std::string derive_session(const Credential& proof);
  /// Works like `caller`, but uses the secret up, so only the first of several attempts succeeds.
  Caller redeem(std::string_view secret, Credential::Kind kind, std::string_view board_id = {});
  void revoke(const Credential& credential);
  /// Revokes the user's credentials of these kinds. No kinds means all.
  void revoke_of_user(int user_id, const std::vector<Credential::Kind>& kinds,
                      const std::string& kept_digest);
  void drop_expired();

 private:
  [[nodiscard]] Caller caller_with(CredentialPtr credential) const;
  void forget(const Strings& digests);
  /// Every change calls this before it takes `changing_`.
  void yield_to_reload() { const Lock passing(turnstile_); }

  CredentialTable table_;
  const Accounts& accounts_;
  ShareRules shares_;
  /// Changes share this lock and a reload takes it alone, so that neither undoes the other.
  SharedMutex changing_;
  /// A reload holds this lock while it waits, so that overlapping changes cannot starve it.
  Mutex turnstile_;
  mutable SharedMutex mutex_;
  std::unordered_map<std::string, CredentialPtr> by_digest_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::master
