#include "master/auth/accounts.hpp"

#include <mutex>

#include "common/base/crypto.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxTickets = 10000;

std::string_view token_in(const http::Request& request) {
  const std::string_view bearer = request.bearer_token();
  return bearer.empty() ? request.cookie(kSessionCookie) : bearer;
}

template <class Map>
void drop_expired(Map& entries) {
  std::erase_if(entries, [time = now()](const auto& entry) { return entry.second.expires_at <= time; });
}

}  // namespace

std::string prehash(std::string_view password) {
  return password.empty() ? "" : sha512_hex("GubPEmmotfiK9TMD6Zdw" + std::string(password));
}

Accounts::Accounts(ConnectionPool& pool) : store_(pool) {
  for (const User& user : store_.load_users()) users_[user.id] = std::make_shared<User>(user);
  for (const Session& session : store_.load_sessions()) sessions_[session.token_digest] = session;
}

UserPtr Accounts::user_in_session(const std::string& token_digest) const {
  const std::shared_lock lock(mutex_);
  const auto session = sessions_.find(token_digest);
  if (session == sessions_.end() || session->second.expires_at <= now()) return nullptr;
  const UserPtr& user = users_.at(session->second.user_id);
  return user->active ? user : nullptr;
}

UserPtr Accounts::user_with_token(std::string_view token) const { return user_in_session(digest(token)); }

UserPtr Accounts::authenticate(const http::Request& request) const {
  return user_with_token(token_in(request));
}

UserPtr Accounts::require_user(const http::Request& request) const {
  UserPtr user = authenticate(request);
  if (!user) throw Error(Code::Unauthenticated, "not logged in, or the session has ended; run `tbhub login`");
  return user;
}

UserPtr Accounts::find_user(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(users_, [name](const auto& entry) { return entry.second->name == name; });
  return found == users_.end() ? nullptr : found->second;
}

std::vector<UserPtr> Accounts::users() const {
  const std::shared_lock lock(mutex_);
  std::vector<UserPtr> all;
  all.reserve(users_.size());
  for (const auto& entry : users_) all.push_back(entry.second);
  return all;
}

void Accounts::require_free_name(const User& user) const {
  const UserPtr holder = find_user(user.name);
  if (holder && holder->id != user.id)
    throw Error(Code::AlreadyExists, "there is already a user {}", quote(user.name));
}

UserPtr Accounts::change_user(int id, const UserChange& change, const http::Request& request) {
  const std::lock_guard one_at_a_time(changing_);
  User user = *users_.at(id);
  user.name = change.name.value_or(user.name);
  user.display_name = change.display_name.value_or(user.display_name);
  user.admin = change.admin.value_or(user.admin);
  user.active = change.active.value_or(user.active);
  if (change.prehashed_password) user.password_hash = hash_password(*change.prehashed_password);
  require_free_name(user);
  std::optional<std::string> kept_session;
  if (change.prehashed_password || !user.active) kept_session = digest(token_in(request));
  store_.update_user(user, kept_session);

  const std::lock_guard lock(mutex_);
  if (kept_session) {
    std::erase_if(sessions_, [&](const auto& entry) {
      return entry.second.user_id == id && entry.first != *kept_session;
    });
  }
  return users_[id] = std::make_shared<User>(user);
}

UserPtr Accounts::add_user(User user, std::string_view prehashed_password) {
  const std::lock_guard one_at_a_time(changing_);
  require_free_name(user);
  user.password_hash = hash_password(prehashed_password);
  user.id = store_.add_user(user);
  const std::lock_guard lock(mutex_);
  return users_[user.id] = std::make_shared<User>(user);
}

UserPtr Accounts::check_password(std::string_view name, std::string_view prehashed_password) const {
  // An unknown name costs as much as a wrong password, so timing does not tell who has an account.
  static const std::string decoy = hash_password(random_secret());
  UserPtr user = find_user(name);
  if (!verify_password(user ? user->password_hash : decoy, prehashed_password) || !user) {
    throw Error(Code::Unauthenticated, "invalid credentials");
  }
  if (!user->active) throw Error(Code::PermissionDenied, "this user is not active; ask an admin");
  return user;
}

std::string Accounts::open_session(const User& user, Duration lifetime) {
  std::string token = random_secret();
  const Session session{digest(token), user.id, now() + lifetime};
  store_.add_session(session);
  const std::lock_guard lock(mutex_);
  drop_expired(sessions_);
  sessions_[session.token_digest] = session;
  return token;
}

void Accounts::close_session(const http::Request& request) {
  const std::string token_digest = digest(token_in(request));
  store_.remove_session(token_digest);
  const std::lock_guard lock(mutex_);
  sessions_.erase(token_digest);
}

std::string Accounts::issue_ticket(const http::Request& request, Duration lifetime, bool reusable) {
  std::string ticket = random_secret();
  const std::lock_guard lock(mutex_);
  drop_expired(tickets_);
  if (tickets_.size() >= kMaxTickets) {
    throw Error(Code::ResourceExhausted, "{} login links are waiting to be used; try again later",
                kMaxTickets);
  }
  tickets_[digest(ticket)] = {digest(token_in(request)), now() + lifetime, reusable};
  return ticket;
}

UserPtr Accounts::redeem_ticket(std::string_view ticket) {
  std::unique_lock lock(mutex_);
  const auto found = tickets_.find(digest(ticket));
  if (found == tickets_.end() || found->second.expires_at <= now()) return nullptr;
  const std::string session_digest = found->second.session_digest;
  if (!found->second.reusable) tickets_.erase(found);
  lock.unlock();
  return user_in_session(session_digest);
}

void require_same_origin(const http::Request& request, std::string_view external_url) {
  // A page cannot set `Authorization` on a request to another origin, and only browsers send `Origin`.
  const std::string_view origin = request.headers.get("Origin");
  if (origin.empty() || origin == external_url || !request.bearer_token().empty()) return;
  const std::size_t scheme_end = origin.find("://");
  if (scheme_end == std::string_view::npos || origin.substr(scheme_end + 3) != request.headers.get("Host")) {
    throw Error(Code::PermissionDenied,
                "a page at {} may not act here; if that is this master's address, set it as external_url",
                quote(origin));
  }
}

}  // namespace tbhub::master
