#pragma once

#include <string>

#include "common/base/time.hpp"

namespace tbhub::master {

struct User {
  int id = 0;
  std::string name;
  std::string display_name;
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
template <class Owned>
bool may_access(const User& user, const Owned& thing) {
  return user.admin || user.id == thing.owner_id;
}

}  // namespace tbhub::master
