#pragma once

#include <optional>

#include "cli/client/saved_login.hpp"

namespace tbhub::cli {

/// The state directory of `tbhub dev`, held for as long as this object lives.
class DevState {
 public:
  /// An empty path means the default folder. Throws if another `tbhub dev` holds the folder.
  explicit DevState(const Path& folder);
  DevState(const DevState&) = delete;
  ~DevState();

  [[nodiscard]] const Path& folder() const { return folder_; }
  /// Returns the last run's login, which is reused so that URLs and tokens keep working.
  [[nodiscard]] std::optional<Login> previous() const;
  /// Writes `dev.json`, and lets clients find it.
  void announce(const Login& login) const;
  void withdraw() const;

 private:
  Path folder_;
  Fd lock_;
};

}  // namespace tbhub::cli
