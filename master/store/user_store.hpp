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
  /// With a `kept_session`, it ends all the user's others.
  void update_user(const User& user, const std::optional<std::string>& kept_session);
  std::vector<Session> load_sessions();
  /// Also deletes the sessions that have expired.
  void add_session(const Session& session);
  void remove_session(const std::string& token_digest);

 private:
  ConnectionPool& pool_;
};

}  // namespace tbhub::master
