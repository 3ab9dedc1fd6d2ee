#pragma once

#include "agent/drivers/sandbox/python_installation.hpp"
#include "common/base/process.hpp"
#include "common/protocol/allocation.hpp"

namespace tbhub::agent {

/// Makes the commands that run the host's Python under bubblewrap: with no network, with process IDs of its
/// own, and with nothing of the host's files but libraries and the folders that it is given, all read-only.
class Bubblewrap {
 public:
  /// What Python is to run.
  struct Call {
    Strings arguments;
    Strings environment;
    std::vector<protocol::Mount> mounts;
  };
  struct Invocation {
    Command command;
    /// This holds the variables, and must stay open until the command has been spawned.
    Fd variables;
  };

  /// Throws, with the fix, if this machine cannot run such a sandbox.
  explicit Bubblewrap(const Path& python);

  [[nodiscard]] Invocation invoke(const Call& call) const;
  [[nodiscard]] const PythonInstallation& python() const { return python_; }
  /// Returns the version of the TensorBoard that Python finds in a sandbox. Throws if it finds none.
  [[nodiscard]] std::string tensorboard_version() const;

 private:
  Path program_;
  PythonInstallation python_;
  std::string syscall_filter_;
};

}  // namespace tbhub::agent
