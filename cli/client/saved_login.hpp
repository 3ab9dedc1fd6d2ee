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
/// Returns nothing if the file is missing or damaged.
std::optional<Login> load_login(const Path& file);

/// Returns the file that `tbhub login` writes.
Path saved_login_file();

/// In its state directory, `tbhub dev` keeps its login in the first file, and a lock on the second while it
/// runs.
constexpr std::string_view kDevLoginFile = "dev.json";
constexpr std::string_view kDevLockFile = "lock";
Path default_dev_folder();
/// Returns the file that names the state directory of the `tbhub dev` that was started last.
Path last_dev_pointer();
/// Returns the login of this user's running `tbhub dev`. If there are two, the one started last wins.
std::optional<Login> find_running_dev();

}  // namespace tbhub::cli
