#pragma once

#include <functional>

#include "master/accounts/auth/user_tables.hpp"

namespace tbhub::master {

constexpr std::string_view kAdminName = "admin";

/// Returns the hash that Determined's clients send in place of a password. The stored hash is made from this
/// one.
std::string prehash(std::string_view password);

/// Throws, naming `key`, if a new password is too short.
void require_long_enough(std::string_view password, std::string_view key);

/// Users and workspaces. Lookups come from memory and never block; changes go to the database first.
class Accounts {
 public:
  explicit Accounts(ConnectionPool& pool) : tables_(pool) {}

  /// Reads the workspaces and these users again. No IDs means all users.
  void reload(const Strings& user_ids);

  [[nodiscard]] OrganisationPtr organisation() const;
  /// Returns null if there is no such user.
  [[nodiscard]] UserPtr user(int id) const;
  /// `changed` gets each new organisation, in order, before any other thread can see it, and must not block.
  void on_change(std::function<void(const OrganisationPtr&)> changed) { changed_ = std::move(changed); }

  UserPtr add_user(const User& user);
  /// `edit` gets a copy of the current user, and may throw.
  UserPtr change_user(int id, const std::function<void(User&)>& edit);
  /// Adds the workspace if its ID is zero.
  Workspace save_workspace(Workspace workspace);
  void remove_workspace(int id);

  /// Throws unless the password is right and the user is active. The hash is slow by design.
  [[nodiscard]] UserPtr check_password(std::string_view name, std::string_view prehashed_password) const;

 private:
  UserPtr save(User user) REQUIRES(changing_);
  void publish(const std::function<void(Organisation&)>& edit) REQUIRES(changing_);

  UserTables tables_;
  std::function<void(const OrganisationPtr&)> changed_;
  /// Serialises changes, including their SQL, without holding up lookups.
  Mutex changing_;
  mutable SharedMutex mutex_;
  OrganisationPtr organisation_ GUARDED_BY(mutex_) = std::make_shared<Organisation>();
};

}  // namespace tbhub::master
