#pragma once

#include <string>

/// With whose rights an agent opens files.
namespace tbhub::protocol {

/// A Unix account, by its name, its numbers or both. With neither, it is the agent's own.
struct UnixAccount {
  std::string user;
  std::string group;
  int uid = -1;
  int gid = -1;

  [[nodiscard]] bool empty() const { return user.empty() && uid < 0; }
  bool operator==(const UnixAccount&) const = default;
};

}  // namespace tbhub::protocol
