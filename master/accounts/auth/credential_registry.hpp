#pragma once

#include <unordered_map>

#include "master/accounts/auth/accounts.hpp"
#include "master/accounts/auth/credential_table.hpp"

namespace tbhub::master {

constexpr Duration kSessionLifetime = std::chrono::days(7);

/// Sessions, tokens, share links and tickets. Lookups come from memory and never block; changes go to the
/// database first.
class CredentialRegistry {
 public:
  using Kinds = std::initializer_list<Credential::Kind>;
  struct Issued {
    std::string secret;
    CredentialPtr credential;
  };

  /// Share links end sooner than stored if they would last longer than that in all.
  CredentialRegistry(ConnectionPool& pool, const Accounts& accounts, Duration max_share_lifetime)
      : table_(pool), accounts_(accounts), max_share_lifetime_(max_share_lifetime) {}

  /// Reads these again or, with no digests, all.
  void reload(const Strings& digests);

  /// Whom a secret of one of those kinds stands for, or nobody. One that is good for a single board counts
  /// only if that is `board_id`.
  [[nodiscard]] Caller caller(std::string_view secret, Kinds kinds, std::string_view board_id = {}) const;
  /// The same caller with the rights that they have now, or nobody.
  [[nodiscard]] Caller refreshed(const Caller& caller) const;
  /// Null unless it is in force.
  [[nodiscard]] CredentialPtr find(const std::string& secret_digest) const;
  /// Newest first.
  [[nodiscard]] std::vector<CredentialPtr> select(
      const std::function<bool(const Credential&)>& is_wanted) const;

  /// Fills in the digest, the ID and the times.
  Issued issue(Credential credential, Duration lifetime);
  /// One that stands for the caller's own.
  std::string issue_for(const Caller& caller, Credential::Kind kind, Duration lifetime,
                        const std::string& board_id = "");
  std::string open_session(const User& user);
  /// For a login by a link or a code. It lasts no longer than what vouched for it, and if a token is behind
  /// that, it ends with the token.
  std::string derive_session(const Credential& proof);
  /// Like `caller`, but of all who try, only one gets somebody.
  Caller redeem(std::string_view secret, Credential::Kind kind, std::string_view board_id = {});
  void revoke(const Credential& credential);
  /// Ends those of the given kinds or, with no kinds, all.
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
  Duration max_share_lifetime_;
  /// Shared by changes and held alone by a reload, so that neither undoes the other.
  SharedMutex changing_;
  /// A reload holds it while it waits, so that changes that overlap cannot keep it waiting for ever.
  Mutex turnstile_;
  mutable SharedMutex mutex_;
  std::unordered_map<std::string, CredentialPtr> by_digest_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::master
