#pragma once

#include "master/core/database/connection.hpp"
#include "master/core/model/user.hpp"

namespace tbhub::master {

/// The tables of users, workspaces and memberships.
class UserTables {
 public:
  explicit UserTables(ConnectionPool& pool) : pool_(pool) {}

  /// No IDs means all users.
  std::vector<User> load_users(const Strings& ids);
  std::vector<Workspace> load_workspaces();

  /// Each `save` inserts if the ID is zero, and returns the ID. A user is saved with their memberships, and
  /// must be one version ahead of the stored row.
  int save(const User& user);
  int save(const Workspace& workspace);
  /// Returns false, and keeps the workspace, if it holds experiments.
  bool remove_workspace(int id);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
