#include "agent/sync/paths/creation.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

constexpr mode_t kUsualMode = 0755;
constexpr mode_t kModeBits = 07777;
/// A new folder has this odd mode until it has its owner. If the agent is killed in between, the next agent
/// recognises the folder by the mode and finishes the work.
constexpr mode_t kUnfinishedMode = S_ISVTX | S_IRWXU;

bool is_unfinished(const Fd& folder, const Identity* owner) {
  const struct stat status = status_of(folder);
  const bool is_ours = status.st_uid == acting_uid() || (owner != nullptr && status.st_uid == owner->uid);
  return is_ours && (status.st_mode & kModeBits & ~S_ISGID) == kUnfinishedMode &&
         std::filesystem::is_empty(folder.proc_path());
}

Fd open_or_create_folder(const Fd& parent, const std::string& name, mode_t mode, const Identity* owner) {
  const bool is_new = mkdirat(parent.get(), name.c_str(), kUnfinishedMode) == 0;
  const int mkdir_error = errno;
  Fd folder(openat(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder) {
    const int cause = errno == ENOENT ? mkdir_error : errno;
    throw Error(Code::FailedPrecondition, "user ID {} cannot make the folder {}: {}; choose another output",
                acting_uid(), quote(join_path(real_path_of(parent), name)),
                cause == ENOTDIR || cause == ELOOP ? "a symlink or a file has that name"
                                                   : std::generic_category().message(cause));
  }
  if (!is_new && !is_unfinished(folder, owner)) return folder;
  // Some filesystems know neither owners nor modes.
  if (owner != nullptr && owner->uid != acting_uid())
    std::ignore = fchown(folder.get(), owner->uid, owner->gid);
  fchmod(folder.get(), mode | (status_of(folder).st_mode & S_ISGID));
  return folder;
}

/// Root creates the folders of a user who has no Unix account, but only where that reveals and changes
/// nothing of other users'. The user must be able to enter the parent, which must be root's or writable by
/// the user.
void require_may_enter(const Fd& parent, const std::string& name, const Identity& user) {
  const std::string path = real_path_of(parent);
  const bool is_roots = status_of(parent).st_uid == 0;
  const ActingAs acting(user);
  const bool needs_write =
      !is_roots && faccessat(parent.get(), name.c_str(), F_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) != 0;
  if (faccessat(AT_FDCWD, path.c_str(), needs_write ? X_OK | W_OK : X_OK, AT_EACCESS) != 0) {
    throw Error(Code::PermissionDenied, "user ID {} cannot make a folder in {}; choose another output, {}",
                user.uid, quote(path), how_to_grant_access());
  }
}

}  // namespace

Fd make_subfolder(const Fd& parent, const std::string& name, const Identity& owner) {
  return open_or_create_folder(parent, name, kUsualMode, &owner);
}

Fd make_job_folder(const std::string& root, const std::string& folder, const PathRules& rules,
                   const Identity& owner) {
  const std::optional<Identity> identity = identity_of(rules.account);
  const bool is_made_by_root = identity && identity->is_default;
  const ActingAs user(is_made_by_root ? std::nullopt : identity);
  std::string_view existing = root;
  Fd current;
  for (;; existing = folder_of(existing)) {
    current = Fd(open(fmt::format("{}/", existing).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!current && errno != ENOENT)
      throw Error(Code::PermissionDenied, "{}", unreadable_message(root, errno));
    if (current && !is_unfinished(current, &owner)) break;
  }
  const std::string missing = join_path(root.substr(existing.size()), folder);
  const ResolvedRules resolved_rules(rules);
  const std::string real_path = normal_path(real_path_of(current) + "/" + missing);
  const std::vector<std::string_view> parts = split(missing, '/');
  if (!resolved_rules.allows(real_path) || contains(parts, ".."))
    throw Error(Code::PermissionDenied, "{} leads outside the paths that this job may write to",
                quote(join_path(root, folder)));
  // New parent folders inherit this mode, so that whoever may write to the root can put their jobs beside
  // this one.
  const mode_t shared_mode = status_of(current).st_mode & kModeBits;
  // The user may delete the parent folders that root creates, and those keep their group.
  const Identity only_user{owner.uid, static_cast<gid_t>(-1)};
  if (is_made_by_root) require_may_enter(current, ".", *identity);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::string name(parts[i]);
    if (is_made_by_root) require_may_enter(current, name, *identity);
    current = i + 1 == parts.size()
                  ? make_subfolder(current, name, owner)
                  : open_or_create_folder(current, name, shared_mode, is_made_by_root ? &only_user : nullptr);
  }
  return current;
}

}  // namespace tbhub::agent
