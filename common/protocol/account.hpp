#pragma once

#include <string>
#include <vector>

#include "common/base/fields.hpp"

/// With whose rights an agent opens files.
namespace tbhub::protocol {

/// A Unix account, by its name, its numbers or both. With neither, an agent that is root takes one with no
/// rights, and any other agent its own.
struct UnixAccount {
  std::string user;
  std::string group;
  int uid = -1;
  int gid = -1;
  /// For `tbhub dev`, whose one user is whoever runs it: with neither, even root takes its own.
  bool is_agents_own = false;
  /// A person's account of this name goes before all of the above, if the machine has one.
  std::string namesake;
  /// But not if it has one of these IDs, to which other users are linked.
  std::vector<int> taken_uids;

  [[nodiscard]] bool empty() const { return user.empty() && uid < 0; }
  bool operator==(const UnixAccount&) const = default;
};
TBHUB_FIELDS(UnixAccount, user, group, uid, gid, is_agents_own, namesake, taken_uids)

}  // namespace tbhub::protocol
