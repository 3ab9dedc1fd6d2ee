#pragma once

#include <csignal>
#include <optional>

#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace tbhub::cli {

/// Takes over the signals by which users and schedulers stop or warn a job, and may run a command that gets
/// them. Make it before the first thread starts.
class Training {
 public:
  Training();

  /// Starts the command with this program's terminal, streams and environment. Throws if it cannot be run.
  void start(const Strings& command);
  /// Passes signals on until the command ends, and returns its exit code as a shell would.
  [[nodiscard]] int wait_for_exit() const;
  /// Returns the signal, if one came within the limit that asks this program to stop.
  [[nodiscard]] std::optional<int> wait_for_stop(Duration limit) const;

 private:
  sigset_t taken_{};
  sigset_t original_{};
  pid_t child_ = 0;
};

}  // namespace tbhub::cli
