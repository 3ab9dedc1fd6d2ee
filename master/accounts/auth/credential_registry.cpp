#include "master/accounts/auth/credential_registry.hpp"

#include "common/base/crypto.hpp"

namespace tbhub::master {
namespace {

using Kind = Credential::Kind;

/// Bounds a user's sessions, and the tickets or passes of one parent. Beyond this number, the oldest end.
constexpr int kMaxOfAKind = 1000;

}  // namespace

void CredentialRegistry::reload(const Strings& digests) {
  const Lock first_in_line(turnstile_);
  const Lock alone(changing_);
  std::vector<Credential> stored = table_.load(digests);
  const Lock lock(mutex_);
  if (digests.empty()) by_digest_.clear();
  for (const std::string& one : digests) by_digest_.erase(one);
  for (Credential& credential : stored) {
    if (credential.kind == Kind::Share && !(shares_.may_be_permanent && credential.is_permanent()))
      credential.expires_at = std::min(credential.expires_at, credential.created_at + shares_.max_lifetime);
    by_digest_[credential.digest] = std::make_shared<Credential>(credential);
  }
}

CredentialPtr CredentialRegistry::find(const std::string& secret_digest) const {
  const ReadLock lock(mutex_);
  const auto found = by_digest_.find(secret_digest);
  if (found == by_digest_.end() || found->second->expires_at <= now()) return nullptr;
  const std::string& parent = found->second->parent_digest;
  return parent.empty() || by_digest_.contains(parent) ? found->second : nullptr;
}

Caller CredentialRegistry::caller_with(CredentialPtr credential) const {
  UserPtr user = credential ? accounts_.user(credential->user_id) : nullptr;
  return user && user->active ? Caller{std::move(user), std::move(credential)} : Caller{};
}

Caller CredentialRegistry::caller(std::string_view secret, Kinds kinds, std::string_view board_id) const {
  CredentialPtr found = find(digest(secret));
  if (!found || !contains(kinds, found->kind) || !(found->board_id.empty() || found->board_id == board_id))
    return {};
  const bool stands_for_parent = !found->parent_digest.empty() && found->kind != Kind::Session;
  return caller_with(stands_for_parent ? find(found->parent_digest) : std::move(found));
}

Caller CredentialRegistry::refreshed(const Caller& caller) const {
  return caller_with(find(caller.credential->digest));
}

std::vector<CredentialPtr> CredentialRegistry::select(
    const std::function<bool(const Credential&)>& is_wanted) const {
  std::vector<CredentialPtr> found;
  const Time time = now();
  const ReadLock lock(mutex_);
  for (const auto& [secret_digest, credential] : by_digest_) {
    if (credential->expires_at > time && is_wanted(*credential)) found.push_back(credential);
  }
  std::ranges::sort(found, std::greater(), &Credential::id);
  return found;
}

CredentialRegistry::Issued CredentialRegistry::issue(Credential credential, Duration lifetime) {
  yield_to_reload();
  const ReadLock changing(changing_);
  Issued issued{random_secret()};
  credential.digest = digest(issued.secret);
  credential.created_at = now();
  credential.expires_at = credential.created_at + lifetime;
  // No token or share may end unnoticed, so their routes refuse one too many instead.
  if (credential.kind != Kind::Token && credential.kind != Kind::Share)
    forget(table_.remove_surplus(credential, kMaxOfAKind - 1));
  credential.id = table_.add(credential);
  issued.credential = std::make_shared<Credential>(std::move(credential));
  const Lock lock(mutex_);
  by_digest_[issued.credential->digest] = issued.credential;
  return issued;
}

std::string CredentialRegistry::issue_for(const Caller& caller, Kind kind, Duration lifetime,
                                          const std::string& board_id) {
  return issue({.kind = kind,
                .user_id = caller.user->id,
                .board_id = board_id,
                .parent_digest = caller.credential->digest},
               std::min(lifetime, caller.credential->expires_at - now()))
      .secret;
}

std::string CredentialRegistry::open_session(const User& user) {
  return issue({.user_id = user.id}, kSessionLifetime).secret;
}

std::string CredentialRegistry::derive_session(const Credential& proof) {
  const CredentialPtr root = find(proof.parent_digest.empty() ? proof.digest : proof.parent_digest);
  if (!root) throw Error(Code::Unauthenticated, "the session behind this has ended");
  return issue({.user_id = root->user_id, .parent_digest = root->kind == Kind::Token ? root->digest : ""},
               std::min(kSessionLifetime, proof.expires_at - now()))
      .secret;
}

Caller CredentialRegistry::redeem(std::string_view secret, Kind kind, std::string_view board_id) {
  Caller found = caller(secret, {kind}, board_id);
  if (!found.user) return {};
  yield_to_reload();
  const ReadLock changing(changing_);
  const Strings removed = table_.remove(digest(secret));
  forget(removed);
  return removed.empty() ? Caller{} : found;
}

void CredentialRegistry::revoke(const Credential& credential) {
  yield_to_reload();
  const ReadLock changing(changing_);
  table_.remove(credential.digest);
  forget({credential.digest});
}

void CredentialRegistry::revoke_of_user(int user_id, const std::vector<Kind>& kinds,
                                        const std::string& kept_digest) {
  yield_to_reload();
  const ReadLock changing(changing_);
  forget(table_.remove_of_user(user_id, kinds, kept_digest));
}

void CredentialRegistry::forget(const Strings& digests) {
  const Lock lock(mutex_);
  for (const std::string& one : digests) by_digest_.erase(one);
}

void CredentialRegistry::drop_expired() {
  table_.remove_expired();
  const Lock lock(mutex_);
  std::erase_if(by_digest_, [this, time = now()](const auto& entry) REQUIRES(mutex_) {
    const std::string& parent = entry.second->parent_digest;
    return entry.second->expires_at <= time || !(parent.empty() || by_digest_.contains(parent));
  });
}

}  // namespace tbhub::master
