#pragma once

#include "master/model/user.hpp"
#include "master/store/database.hpp"

namespace tbhub::master {

class UserStore {
 public:
  explicit UserStore(ConnectionPool& pool) : pool_(pool) {}

  std::vector<User> load_users();
  /// Returns the new user's ID.
  int add_user(const User& user);
  std::vector<Session> load_sessions();
  /// Also deletes the sessions that have expired.
  void add_session(const Session& session);
  void remove_session(const std::string& token_digest);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
