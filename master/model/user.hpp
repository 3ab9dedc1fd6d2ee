#pragma once

#include <string>

#include "master/model/board.hpp"

namespace tbhub::master {

struct User {
  int id = 0;
  std::string name;
  bool admin = false;
  bool active = true;
  std::string password_hash;
};

struct Session {
  std::string token_digest;
  int user_id = 0;
  Time expires_at;
};

/// The one rule for the API, the proxy, logs and lists.
inline bool may_access(const User& user, const Board& board) {
  return user.admin || user.id == board.owner_id;
}

}  // namespace tbhub::master
