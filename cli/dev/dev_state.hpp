#pragma once

#include <optional>

#include "common/base/files.hpp"

namespace tbhub::cli {

/// A master's address and a token for it, as `dev.json` and the saved login hold them.
struct Login {
  std::string url;
  std::string token;
  /// A file of certificates to trust for that master.
  std::string cert_file;
};
void save_login(const Path& file, const Login& login);
/// Nothing if there is no such file.
std::optional<Login> load_login(const Path& file);

/// The state directory of `tbhub dev`, held for as long as this object lives.
class DevState {
 public:
  /// Empty means the usual place. Throws if another `tbhub dev` has it.
  explicit DevState(const Path& folder);
  DevState(const DevState&) = delete;
  ~DevState();

  [[nodiscard]] const Path& folder() const { return folder_; }
  /// The last run's, so that links and tokens keep working.
  [[nodiscard]] std::optional<Login> previous() const;
  /// Writes `dev.json`, and lets clients find it.
  void announce(const Login& login) const;
  void withdraw() const;

 private:
  Path folder_;
  Fd lock_;
};

/// This user's running `tbhub dev`, the last started first.
std::optional<Login> find_running_dev();

}  // namespace tbhub::cli
