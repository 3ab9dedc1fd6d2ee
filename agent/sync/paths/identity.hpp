#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "common/protocol/account.hpp"

namespace tbhub::agent {

/// The user and group ID of the account that has no rights.
constexpr uid_t kNobodyId = 65534;

struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  /// True if this is the account with no rights, because the user has no other.
  bool is_default = false;
};

/// Returns whether the ID is in the ranges that systems give to people.
bool is_persons_id(uid_t uid);

/// Returns the account's IDs with the groups that a login would have, or nothing for the agent's own account.
/// The call may block on a directory service. It throws if the account is unknown here, or the agent cannot
/// act as it.
std::optional<Identity> identity_of(const protocol::UnixAccount& account);

/// While this object lives, the calling thread opens files with another account's rights. Other threads keep
/// their own.
class ActingAs {
 public:
  explicit ActingAs(const std::optional<Identity>& identity);
  ActingAs(const ActingAs&) = delete;
  ~ActingAs() { restore(); }

 private:
  void restore() const;
  std::optional<Identity> own_;
};

/// Returns the user ID with which the calling thread opens files.
uid_t acting_uid();

}  // namespace tbhub::agent
