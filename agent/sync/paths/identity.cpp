#include "agent/sync/paths/identity.hpp"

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

bool switch_to(const Identity& identity) {
  // The C library's setgroups would change every thread.
  const bool has_groups = syscall(SYS_setgroups, identity.groups.size(), identity.groups.data()) == 0;
  setfsgid(identity.gid);
  setfsuid(identity.uid);
  const auto gid = static_cast<gid_t>(setfsgid(static_cast<gid_t>(-1)));
  return has_groups && acting_uid() == identity.uid && gid == identity.gid;
}

struct Login {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
};

template <class Key, class Lookup>
std::optional<Login> look_up(Key key, Lookup lookup) {
  passwd entry{};
  passwd* found = nullptr;
  std::string buffer(kEntryBytes, '\0');
  // Some directory services say ENOENT for an unknown account.
  if (const int error = lookup(key, &entry, buffer.data(), buffer.size(), &found);
      error != 0 && error != ENOENT) {
    throw Error(Code::Unavailable, "the agent cannot look up Unix accounts: {}",
                std::generic_category().message(error));
  }
  return found == nullptr ? std::nullopt : std::optional(Login{entry.pw_name, entry.pw_uid, entry.pw_gid});
}

std::optional<Login> namesake_of(const protocol::UnixAccount& account) {
  if (account.namesake.empty()) return std::nullopt;
  std::optional<Login> login = look_up(account.namesake.c_str(), getpwnam_r);
  if (!login || !is_persons_id(login->uid) || contains(account.taken_uids, static_cast<int>(login->uid)))
    return std::nullopt;
  // A user ID may have several names, through aliases or letter case. Only its primary name counts, so that
  // no two users share the ID.
  const std::optional<Login> holder = look_up(login->uid, getpwuid_r);
  return holder && holder->name == account.namesake ? login : std::nullopt;
}

std::optional<Identity> named_identity(const protocol::UnixAccount& account) {
  if (const std::optional<Login> login = namesake_of(account))
    return Identity{login->uid, login->gid, groups_of(login->name.c_str(), login->gid)};
  if (account.empty()) return std::nullopt;
  const std::optional<Login> login = account.uid >= 0 ? look_up(static_cast<uid_t>(account.uid), getpwuid_r)
                                                      : look_up(account.user.c_str(), getpwnam_r);
  const auto gid = static_cast<gid_t>(account.gid);
  if (login) {
    const gid_t primary = account.gid >= 0 ? gid : login->gid;
    return Identity{login->uid, primary, groups_of(login->name.c_str(), primary)};
  }
  if (account.uid >= 0 && account.gid >= 0) return Identity{static_cast<uid_t>(account.uid), gid, {gid}};
  throw Error(Code::PermissionDenied,
              "the agent's machine has no Unix account {}; have an admin assign you another",
              account.uid < 0 ? quote(account.user) : std::to_string(account.uid));
}

}  // namespace

bool is_persons_id(uid_t uid) {
  // From 60000 on, Debian and systemd have accounts of their own. Directory services begin above those.
  constexpr uid_t kFirstPerson = 1000;
  constexpr uid_t kLastLocalPerson = 59999;
  constexpr uid_t kLastReserved = 65535;
  return uid >= kFirstPerson && (uid <= kLastLocalPerson || uid > kLastReserved);
}

std::optional<Identity> identity_of(const protocol::UnixAccount& account) {
  std::optional<Identity> identity = named_identity(account);
  if (geteuid() == 0)
    return identity || account.is_agents_own ? identity : Identity{kNobodyId, kNobodyId, {}, true};
  if (!identity || identity->uid == geteuid()) return std::nullopt;
  throw Error(Code::PermissionDenied,
              "the agent cannot read files as user ID {}, because it does not run as root", identity->uid);
}

ActingAs::ActingAs(const std::optional<Identity>& identity) {
  if (!identity) return;
  own_ = {geteuid(), getegid(), own_groups()};
  if (switch_to(*identity)) return;
  restore();
  throw Error(Code::PermissionDenied,
              "the agent cannot read files as user ID {}: it lacks CAP_SETUID or CAP_SETGID", identity->uid);
}

void ActingAs::restore() const {
  if (own_) switch_to(*own_);
}

// An invalid ID changes nothing, and the call returns the one in force.
uid_t acting_uid() { return static_cast<uid_t>(setfsuid(static_cast<uid_t>(-1))); }

}  // namespace tbhub::agent
