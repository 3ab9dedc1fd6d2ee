#pragma once

#include "master/core/database/connection.hpp"
#include "master/core/model/user.hpp"

namespace tbhub::master {

/// Users, workspaces and who is in which.
class UserTables {
 public:
  explicit UserTables(ConnectionPool& pool) : pool_(pool) {}

  /// With no IDs, all.
  std::vector<User> load_users(const Strings& ids);
  std::vector<Workspace> load_workspaces();

  /// With its memberships. Both add one whose ID is zero, and return the ID. A user must be one version
  /// ahead of the stored one.
  int save(const User& user);
  int save(const Workspace& workspace);
  /// False if it holds experiments.
  bool remove_workspace(int id);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
