#include "cli/client/saved_login.hpp"

#include <nlohmann/json.hpp>

#include "common/base/json.hpp"

namespace tbhub::cli {

void save_login(const Path& file, const Login& login) {
  Json json{{"url", login.url}, {"token", login.token}};
  if (!login.cert_file.empty()) json["cert_file"] = login.cert_file;
  replace_file(file, dump_json(json) + "\n", Durability::Cached);
}

std::optional<Login> load_login(const Path& file) {
  if (!exists(file)) return std::nullopt;
  const Json json = Json::parse(read_file(file), nullptr, false);
  if (!json.is_object()) return std::nullopt;
  return Login{json.value("url", ""), json.value("token", ""), json.value("cert_file", "")};
}

Path saved_login_file() { return user_state_directory() / "login.json"; }

Path default_dev_folder() { return user_state_directory() / "dev"; }

Path last_dev_pointer() { return user_state_directory() / "last-dev"; }

std::vector<Login> find_running_devs() {
  std::vector<Path> folders{default_dev_folder()};
  if (exists(last_dev_pointer())) folders.emplace_back(read_file(last_dev_pointer()));
  std::vector<Login> logins;
  for (const Path& folder : folders) {
    // A killed `tbhub dev` leaves its login file behind, but not its lock.
    if (!exists(folder / kDevLoginFile) || try_lock(folder / kDevLockFile)) continue;
    if (std::optional<Login> login = load_login(folder / kDevLoginFile)) logins.push_back(std::move(*login));
  }
  return logins;
}

std::vector<Login> known_logins() {
  std::vector<Login> logins = find_running_devs();
  if (std::optional<Login> saved = load_login(saved_login_file()))
    logins.insert(logins.begin(), std::move(*saved));
  return logins;
}

}  // namespace tbhub::cli
