#pragma once

#include <functional>

#include "master/accounts/auth/user_tables.hpp"

namespace tbhub::master {

constexpr std::string_view kAdminName = "admin";

/// Determined's clients send this in place of the password, so it is what gets hashed and stored.
std::string prehash(std::string_view password);

/// Throws, naming `key`, if a new password is too short.
void require_long_enough(std::string_view password, std::string_view key);

/// Users and workspaces. Lookups come from memory and never block; changes go to the database first.
class Accounts {
 public:
  explicit Accounts(ConnectionPool& pool) : tables_(pool) {}

  /// Reads the workspaces again, and these users or, with no IDs, all.
  void reload(const Strings& user_ids);

  [[nodiscard]] OrganisationPtr organisation() const;
  /// Null if there is none.
  [[nodiscard]] UserPtr user(int id) const;
  /// `changed` gets each new organisation, in order, before any other thread can see it. It must not block.
  void on_change(std::function<void(const OrganisationPtr&)> changed) { changed_ = std::move(changed); }

  UserPtr add_user(const User& user);
  /// `edit` gets the user as they stand, and may throw.
  UserPtr change_user(int id, const std::function<void(User&)>& edit);
  /// Adds one whose ID is zero.
  Workspace save_workspace(Workspace workspace);
  void remove_workspace(int id);

  /// Slow by design. Throws unless the password is right and the user active.
  [[nodiscard]] UserPtr check_password(std::string_view name, std::string_view prehashed_password) const;

 private:
  UserPtr save(User user) REQUIRES(changing_);
  void publish(const std::function<void(Organisation&)>& edit) REQUIRES(changing_);

  UserTables tables_;
  std::function<void(const OrganisationPtr&)> changed_;
  /// Makes changes one at a time, without holding up lookups.
  Mutex changing_;
  mutable SharedMutex mutex_;
  OrganisationPtr organisation_ GUARDED_BY(mutex_) = std::make_shared<Organisation>();
};

}  // namespace tbhub::master
