#include "cli/dev/dev_state.hpp"

#include <thread>

#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/time.hpp"

namespace tbhub::cli {
namespace {

constexpr std::string_view kPreviousLoginFile = "previous.json";
/// A client that is looking for `tbhub dev` holds the lock for an instant.
constexpr Duration kLockTimeout = 500ms;

}  // namespace

DevState::DevState(const Path& folder)
    : folder_(folder.empty() ? default_dev_folder() : std::filesystem::absolute(folder)) {
  make_private_directory(folder_);
  for (const Time limit = now() + kLockTimeout; !(lock_ = try_lock(folder_ / kDevLockFile));) {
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

std::optional<Login> DevState::previous() const { return load_login(folder_ / kPreviousLoginFile); }

void DevState::announce(const Login& login) const {
  save_login(folder_ / kPreviousLoginFile, login);
  try {
    make_private_directory(user_state_directory());
    if (folder_ != default_dev_folder())
      replace_file(last_dev_pointer(), folder_.string(), Durability::Cached);
  } catch (const std::system_error& error) {
    log::warning("clients will need TBHUB_MASTER and TBHUB_TOKEN from dev.json: {}", error.what());
  }
  save_login(folder_ / kDevLoginFile, login);
}

void DevState::withdraw() const {
  std::error_code ignored;
  std::filesystem::remove(folder_ / kDevLoginFile, ignored);
}

}  // namespace tbhub::cli
