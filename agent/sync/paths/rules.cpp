#include "agent/sync/paths/rules.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <numeric>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

using protocol::PathState;

bool is_trusted_symlink(const Path& symlink, const PathRules& rules) {
  bool is_in_own_folder = false;
  for (const std::string& entry : rules.allowed) {
    const std::size_t mark = entry.find(protocol::kUntrustedFrom);
    if (is_within(entry.substr(0, mark), symlink.native())) return true;
    is_in_own_folder = is_in_own_folder || (mark != std::string::npos &&
                                            is_within(symlink.parent_path().native(), resolved(entry)));
  }
  struct stat folder{};
  if (stat(symlink.parent_path().c_str(), &folder) != 0) return false;
  // A group whose ID equals the owner's is that user's private group.
  const bool is_open =
      (folder.st_mode & S_IWOTH) != 0 || ((folder.st_mode & S_IWGRP) != 0 && folder.st_gid != folder.st_uid);
  const bool is_readers = folder.st_uid == acting_uid() && folder.st_uid != kNobodyId;
  return !is_open && (folder.st_uid == 0 || is_readers || is_in_own_folder);
}

}  // namespace

std::string resolved(const std::string& path) {
  std::error_code error;
  const std::size_t untrusted = std::min(path.find(protocol::kUntrustedFrom), path.size());
  const Path real = std::filesystem::canonical(path.substr(0, std::max<std::size_t>(untrusted, 1)), error);
  return normal_path(error ? path : real.string() + path.substr(untrusted));
}

std::string resolved_for_owner(const std::string& path, const PathRules& rules) {
  constexpr int kMaxSymlinks = 40;
  Path real = "/";
  Path rest = Path(path).relative_path();
  for (int symlinks = 0; !rest.empty();) {
    const Path name = *rest.begin();
    rest = std::accumulate(std::next(rest.begin()), rest.end(), Path(), std::divides());
    const Path next = normal_path((real / name).native());
    std::error_code is_no_symlink;
    const Path target = read_symlink(next, is_no_symlink);
    if (is_no_symlink) {
      real = next;
    } else if (++symlinks <= kMaxSymlinks && is_trusted_symlink(next, rules)) {
      if (target.is_absolute()) real = "/";
      rest = target.relative_path() / rest;
    } else {
      return normal_path((next / rest).native());
    }
  }
  return real;
}

ResolvedRules::ResolvedRules(const PathRules& rules) : hidden_{resolved(rules.hidden), "/proc", "/sys"} {
  std::ranges::transform(rules.allowed, std::back_inserter(allowed_), resolved);
}

bool ResolvedRules::hides(std::string_view real_path) const { return is_within_any(real_path, hidden_); }

bool ResolvedRules::allows(std::string_view real_path) const {
  return is_within_any(real_path, allowed_) && !hides(real_path);
}

protocol::PathStatus open_folder(const std::string& path, const ResolvedRules& resolved_rules, Fd& folder) {
  const Fd found(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!found && is_gone(errno)) return {PathState::Missing, missing_message(path)};
  if (!found) return {PathState::Unreadable, unreadable_message(path, errno)};
  if (!resolved_rules.allows(real_path_of(found))) return {PathState::Forbidden, forbidden_message(path)};
  if (!S_ISDIR(status_of(found).st_mode)) {
    return {PathState::File, fmt::format("{} is a file; name the folder that holds it", quote(path))};
  }
  folder = Fd(openat(found.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (const int error = errno; !folder)
    return {.state = PathState::Unreadable,
            .message = unreadable_message(path, error),
            .real_path = real_path_of(found)};
  return {PathState::Folder};
}

protocol::PathStatus check_path(const std::string& folder, const PathRules& rules) {
  const ActingAs user(identity_of(rules.account));
  Fd opened;
  return open_folder(folder, ResolvedRules(rules), opened);
}

std::vector<protocol::Mount> resolve_mounts(const protocol::AllocationSpec& spec, const std::string& hidden) {
  std::vector<protocol::Mount> mounts = spec.mounts;
  for (protocol::Mount& mount : mounts) {
    const ActingAs user(mount.trusted ? std::nullopt : identity_of(spec.account));
    const Fd found(open(mount.host_path.c_str(), O_PATH | O_CLOEXEC));
    if (!found) throw_errno("cannot mount " + quote(mount.host_path));
    const std::string real_path = real_path_of(found);
    // A socket or a device would be a way out of the container.
    const mode_t mode = status_of(found).st_mode;
    const bool allowed = (S_ISDIR(mode) || S_ISREG(mode)) &&
                         ResolvedRules({spec.allowed_paths, hidden}).allows(real_path) &&
                         (mount.read_only || ResolvedRules({spec.writable_paths, hidden}).allows(real_path));
    if (!allowed && !mount.trusted) {
      throw Error(Code::PermissionDenied,
                  "cannot mount {}: it is no plain file or folder, or leads outside the master's security.{}",
                  quote(mount.host_path), mount.read_only ? "allowed_paths" : "writable_paths");
    }
    mount.host_path = real_path;
  }
  return mounts;
}

std::string real_path_of(const Fd& file) { return std::filesystem::read_symlink(file.proc_path()); }

std::string unreadable_message(const std::string& path, int error) {
  return fmt::format("user ID {} cannot read {}: {}{}", acting_uid(), quote(path),
                     std::generic_category().message(error),
                     error == EACCES ? "; " + how_to_grant_access() : "");
}

std::string how_to_grant_access() {
  if (acting_uid() != kNobodyId) return "give that user access";
  return "give that user access, or have an admin assign you your own Unix account with `tbhub user edit "
         "NAME --unix-account ACCOUNT` or security.unix_accounts: by_name";
}

std::string forbidden_message(const std::string& path) {
  return fmt::format(
      "{} leads outside the security.allowed_paths that this board may use, or into the agent's own files",
      quote(path));
}

bool is_gone(int error) { return error == ENOENT || error == ENOTDIR; }

struct stat status_of(const Fd& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) throw_errno("cannot look at a file");
  return status;
}

std::string missing_message(const std::string& path) {
  return fmt::format("{} does not exist yet; its runs will show when it does", quote(path));
}

}  // namespace tbhub::agent
