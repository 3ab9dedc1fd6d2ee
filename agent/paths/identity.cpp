#include "agent/paths/identity.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/error.hpp"

namespace tbhub::agent {
namespace {

constexpr std::size_t kEntryBytes = 64 * kKiB;

std::vector<gid_t> groups_of(const char* user, gid_t gid) {
  std::vector<gid_t> groups(1);
  int count = 1;
  while (getgrouplist(user, gid, groups.data(), &count) < 0) groups.resize(static_cast<std::size_t>(count));
  groups.resize(static_cast<std::size_t>(count));
  std::ranges::sort(groups);
  return groups;
}

std::vector<gid_t> own_groups() {
  std::vector<gid_t> groups(static_cast<std::size_t>(std::max(getgroups(0, nullptr), 0)));
  if (getgroups(static_cast<int>(groups.size()), groups.data()) < 0)
    throw_errno("cannot list the agent's groups");
  return groups;
}

bool become(const Identity& identity) {
  // The C library's setgroups would change every thread.
  const bool has_groups = syscall(SYS_setgroups, identity.groups.size(), identity.groups.data()) == 0;
  setfsgid(identity.gid);
  setfsuid(identity.uid);
  const auto gid = static_cast<gid_t>(setfsgid(static_cast<gid_t>(-1)));
  return has_groups && acting_uid() == identity.uid && gid == identity.gid;
}

}  // namespace

std::optional<Identity> identity_of(const protocol::UnixAccount& account) {
  if (account.empty()) return std::nullopt;
  passwd entry{};
  passwd* found = nullptr;
  std::string buffer(kEntryBytes, '\0');
  if (account.uid >= 0) {
    getpwuid_r(static_cast<uid_t>(account.uid), &entry, buffer.data(), buffer.size(), &found);
  } else {
    getpwnam_r(account.user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  }
  if (found == nullptr && (account.uid < 0 || account.gid < 0)) {
    throw Error(Code::PermissionDenied,
                "the agent's machine has no Unix account {}; have an admin correct the link",
                account.uid < 0 ? quote(account.user) : std::to_string(account.uid));
  }
  Identity identity{account.uid >= 0 ? static_cast<uid_t>(account.uid) : entry.pw_uid,
                    account.gid >= 0 ? static_cast<gid_t>(account.gid) : entry.pw_gid};
  if (geteuid() != 0) {
    if (identity.uid == geteuid()) return std::nullopt;
    throw Error(Code::PermissionDenied,
                "the agent cannot read files as user ID {}, because it does not run as root", identity.uid);
  }
  identity.groups = found == nullptr ? std::vector{identity.gid} : groups_of(entry.pw_name, identity.gid);
  return identity;
}

ActingAs::ActingAs(const std::optional<Identity>& identity) {
  if (!identity) return;
  own_ = {geteuid(), getegid(), own_groups()};
  if (become(*identity)) return;
  restore();
  throw Error(Code::PermissionDenied,
              "the agent cannot read files as user ID {}: it lacks CAP_SETUID or CAP_SETGID", identity->uid);
}

void ActingAs::restore() const {
  if (own_) become(*own_);
}

// An invalid ID changes nothing, and the call returns the one in force.
uid_t acting_uid() { return static_cast<uid_t>(setfsuid(static_cast<uid_t>(-1))); }

}  // namespace tbhub::agent
