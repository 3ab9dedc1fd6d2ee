#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "common/http/message.hpp"
#include "master/store/user_store.hpp"

namespace tbhub::master {

using UserPtr = std::shared_ptr<const User>;

constexpr std::string_view kAdminName = "admin";
constexpr std::string_view kSessionCookie = "auth";
constexpr Duration kSessionLifetime = std::chrono::days(7);

/// Determined's clients send this in place of the password, so it is what gets hashed and stored.
std::string prehash(std::string_view password);

struct UserChange {
  std::optional<std::string> name;
  std::optional<std::string> display_name;
  std::optional<bool> admin;
  std::optional<bool> active;
  std::optional<std::string> prehashed_password;
};

/// Users and their sessions. Lookups come from memory and never block; changes go to the database first.
class Accounts {
 public:
  explicit Accounts(ConnectionPool& pool);

  /// The user whose token is in the request's `Authorization` header or, failing that, its cookie.
  [[nodiscard]] UserPtr authenticate(const http::Request& request) const;
  /// Throws where `authenticate` gives null.
  [[nodiscard]] UserPtr require_user(const http::Request& request) const;
  [[nodiscard]] UserPtr user_with_token(std::string_view token) const;
  [[nodiscard]] UserPtr find_user(std::string_view name) const;

  /// By ID.
  [[nodiscard]] std::vector<UserPtr> users() const;

  UserPtr add_user(User user, std::string_view prehashed_password);
  /// A new password or a deactivation ends the user's sessions, except that of `request`.
  UserPtr change_user(int id, const UserChange& change, const http::Request& request);
  /// Slow by design. Throws unless the password is right and the user active.
  [[nodiscard]] UserPtr check_password(std::string_view name, std::string_view prehashed_password) const;

  /// Returns the token.
  std::string open_session(const User& user, Duration lifetime = kSessionLifetime);
  void close_session(const http::Request& request);

  /// A secret for a link that logs a browser in. It ends with the session that asked for it.
  std::string issue_ticket(const http::Request& request, Duration lifetime, bool reusable);
  UserPtr redeem_ticket(std::string_view ticket);

 private:
  struct Ticket {
    std::string session_digest;
    Time expires_at;
    bool reusable;
  };
  [[nodiscard]] UserPtr user_in_session(const std::string& token_digest) const;

  void require_free_name(const User& user) const;

  UserStore store_;
  /// Makes changes to users one at a time, without holding up lookups.
  std::mutex changing_;
  mutable std::shared_mutex mutex_;
  std::map<int, UserPtr> users_;
  std::unordered_map<std::string, Session> sessions_;
  std::unordered_map<std::string, Ticket> tickets_;
};

/// Throws if a browser was made to send this request by a page of another origin.
void require_same_origin(const http::Request& request, std::string_view external_url);

}  // namespace tbhub::master
