#pragma once

#include <sys/types.h>

#include <vector>

#include "common/base/files.hpp"

/// The user IDs of boards. Whoever has a board's ID can read its files, so none is an ID that services share.
namespace tbhub::agent {

/// Returns the ID of boards in Docker. It is below 65536, as a Docker that maps IDs has no others.
uid_t container_board_uid();
/// Returns the ID of a root agent's board that is a process of the host. Each board has its own, as they
/// would otherwise see each other.
uid_t process_board_uid(pid_t pid);

/// Takes a new process from root to its `process_board_uid`. The folders that it needs may lie in private
/// ones, such as the agent's state. In a mount namespace of its own, each of those is replaced by one that
/// holds only them.
class PrivilegeDrop {
 public:
  /// `scratch` is a needed folder that becomes the process's own.
  PrivilegeDrop(const std::vector<Path>& needed, Path scratch);
  /// Runs between fork and exec, so it makes only system calls. Returns whether it worked.
  bool operator()();

 private:
  struct Step {
    enum class Kind : std::uint8_t { MountEmpty, MakeFolder, BindMount };
    Kind kind;
    Path folder;
    /// The source of a bind mount is opened before an empty folder is mounted above it.
    int descriptor = -1;

    bool operator==(const Step&) const = default;
    [[nodiscard]] bool run() const;
  };

  bool arrange_mounts();

  std::vector<Step> steps_;
  Path scratch_;
};

}  // namespace tbhub::agent
