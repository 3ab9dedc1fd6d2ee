#include "agent/drivers/host/board_user.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>

#include "common/base/error.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {
namespace {

// Debian and systemd give out neither of these ranges.
constexpr uid_t kFirstContainerId = 65520;
constexpr uid_t kLastContainerId = 65529;
constexpr uid_t kFirstProcessId = 0x70000000;

bool is_private(const Path& folder) {
  using std::filesystem::perms;
  return (status(folder).permissions() & perms::others_exec) == perms::none;
}

}  // namespace

uid_t container_board_uid() {
  for (uid_t id = kFirstContainerId; id <= kLastContainerId; ++id) {
    if (!find_account(id)) return id;
  }
  throw Error(Code::FailedPrecondition, "boards need a user ID from {} to {} that no account has; free one",
              kFirstContainerId, kLastContainerId);
}

uid_t process_board_uid(pid_t pid) { return kFirstProcessId + static_cast<uid_t>(pid); }

PrivilegeDrop::PrivilegeDrop(const std::vector<Path>& needed, Path scratch) : scratch_(std::move(scratch)) {
  std::set<Path> folders(needed.begin(), needed.end());
  folders.insert(scratch_);
  using enum Step::Kind;
  const auto add = [this](const Step& step) {
    if (!contains(steps_, step)) steps_.push_back(step);
  };
  // Parents come before their children.
  for (const Path& folder : folders) {
    Path above;
    bool is_covered = false;
    for (const Path& name : folder) {
      if (contains(steps_, Step{BindMount, above})) is_covered = false;
      if (!is_covered && !above.empty() && is_private(above)) {
        is_covered = true;
        add({MountEmpty, above});
      }
      above /= name;
      if (is_covered) add({MakeFolder, above});
    }
    if (is_covered) add({BindMount, folder});
  }
}

bool PrivilegeDrop::Step::run() const {
  if (kind == Kind::MountEmpty) return mount("none", folder.c_str(), "tmpfs", 0, "mode=755") == 0;
  if (kind == Kind::MakeFolder) return mkdir(folder.c_str(), 0755) == 0;
  return fchdir(descriptor) == 0 && mount(".", folder.c_str(), "none", MS_BIND | MS_REC, nullptr) == 0;
}

bool PrivilegeDrop::arrange_mounts() {
  if (unshare(CLONE_NEWNS) != 0 || mount("none", "/", "none", MS_REC | MS_SLAVE, nullptr) != 0) return false;
  for (Step& step : steps_) {
    if (step.kind == Step::Kind::BindMount) step.descriptor = open(step.folder.c_str(), O_PATH | O_CLOEXEC);
  }
  return std::ranges::all_of(steps_, &Step::run);
}

bool PrivilegeDrop::operator()() {
  const uid_t id = process_board_uid(getpid());
  umask(022);
  // The C library's own calls for IDs would signal threads that the fork has left behind.
  if (arrange_mounts() && chown(scratch_.c_str(), id, id) == 0 && chdir(scratch_.c_str()) == 0 &&
      syscall(SYS_setgroups, 0, nullptr) == 0 && syscall(SYS_setgid, id) == 0 &&
      syscall(SYS_setuid, id) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) {
    return true;
  }
  constexpr std::string_view kAdvice =
      "ERROR: a board does not run as root, and the agent may not give it mounts and a user ID of its own; "
      "run the agent as an ordinary user, or use the docker runtime\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kAdvice.data(), kAdvice.size());
  return false;
}

}  // namespace tbhub::agent
