#include "cli/dev/dev_state.hpp"

#include <nlohmann/json.hpp>

#include <thread>

#include "common/base/error.hpp"
#include "common/base/json.hpp"
#include "common/base/log.hpp"
#include "common/base/time.hpp"

namespace tbhub::cli {
namespace {

constexpr std::string_view kAnnouncement = "dev.json";
constexpr std::string_view kPrevious = "previous.json";
constexpr std::string_view kLock = "lock";
/// A client that is looking for us holds the lock for an instant.
constexpr Duration kLockPatience = 500ms;

Path usual_folder() { return user_state_directory() / "dev"; }
Path pointer_file() { return user_state_directory() / "last-dev"; }

}  // namespace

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

DevState::DevState(const Path& folder)
    : folder_(folder.empty() ? usual_folder() : std::filesystem::absolute(folder)) {
  make_private_directory(folder_);
  for (const Time limit = now() + kLockPatience; !(lock_ = try_lock(folder_ / kLock));) {
    if (now() > limit) {
      throw Error(Code::AlreadyExists,
                  "`tbhub dev` is already running in {}; use that one, or give another --state-dir",
                  folder_.string());
    }
    std::this_thread::sleep_for(10ms);
  }
  withdraw();
}

DevState::~DevState() { withdraw(); }

std::optional<Login> DevState::previous() const { return load_login(folder_ / kPrevious); }

void DevState::announce(const Login& login) const {
  save_login(folder_ / kPrevious, login);
  try {
    make_private_directory(user_state_directory());
    replace_file(pointer_file(), folder_.string(), Durability::Cached);
  } catch (const std::system_error& error) {
    log::warning("clients will need TBHUB_MASTER and TBHUB_TOKEN from dev.json: {}", error.what());
  }
  save_login(folder_ / kAnnouncement, login);
}

void DevState::withdraw() const {
  std::error_code ignored;
  std::filesystem::remove(folder_ / kAnnouncement, ignored);
}

std::optional<Login> find_running_dev() {
  const Path last = exists(pointer_file()) ? Path(read_file(pointer_file())) : usual_folder();
  for (const Path& folder : {last, usual_folder()}) {
    // A killed one leaves its file behind, but not its lock.
    if (exists(folder / kAnnouncement) && !try_lock(folder / kLock))
      return load_login(folder / kAnnouncement);
  }
  return std::nullopt;
}

}  // namespace tbhub::cli
