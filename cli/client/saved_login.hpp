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
/// Returns the file that names the last other state directory in which `tbhub dev` was started.
Path last_dev_pointer();
/// Returns the login of each `tbhub dev` of this user's that is running, with the default one first.
std::vector<Login> find_running_devs();
/// Returns the saved login, and then those of `find_running_devs`. Commands go to the first by default.
std::vector<Login> known_logins();

}  // namespace tbhub::cli
