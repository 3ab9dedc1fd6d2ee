#include "agent/sync/paths/deletion.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

using protocol::PathState;

constexpr int kMaxDeletionDepth = 128;

Fd open_inside(const Fd& parent, const std::string& name) {
  return Fd(openat(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void delete_entry(const Fd& parent, const std::string& name, int depth) {
  const Fd folder = open_inside(parent, name);
  if (!folder && errno != ENOTDIR && errno != ELOOP && errno != ENOENT)
    throw_errno("cannot open " + quote(name));
  if (folder) {
    if (depth == kMaxDeletionDepth || status_of(folder).st_dev != status_of(parent).st_dev) {
      throw Error(Code::FailedPrecondition, "{} is another filesystem, or over {} folders deep", quote(name),
                  kMaxDeletionDepth);
    }
    Strings names;
    for (const auto& entry : std::filesystem::directory_iterator(folder.proc_path()))
      names.push_back(entry.path().filename());
    for (const std::string& inner : names) delete_entry(folder, inner, depth + 1);
  }
  if (unlinkat(parent.get(), name.c_str(), folder ? AT_REMOVEDIR : 0) != 0 && errno != ENOENT)
    throw_errno("cannot delete " + quote(name));
}

}  // namespace

protocol::PathStatus delete_folder(const std::string& root, const std::string& folder,
                                   const PathRules& rules) {
  const std::string path = join_path(root, folder);
  if (folder.empty() || normal_path(folder) != "/" + folder)
    return {PathState::Forbidden, forbidden_message(path)};
  const ActingAs user(identity_of(rules.account));
  Fd parent;
  if (protocol::PathStatus status = open_folder(root, ResolvedRules(rules), parent);
      status.state != PathState::Folder)
    return status.state == PathState::Missing ? protocol::PathStatus{PathState::Deleted} : status;
  for (const std::string_view part : split(folder_of(folder), '/')) {
    Fd inner = open_inside(parent, std::string(part));
    if (!inner && errno == ENOENT) return {PathState::Deleted};
    if (!inner && errno == EACCES) return {PathState::Unreadable, unreadable_message(path, errno)};
    if (!inner)
      return {PathState::Forbidden, fmt::format("{} in {} is a symlink or a file, so nothing was deleted",
                                                quote(part), quote(path))};
    parent = std::move(inner);
  }
  try {
    delete_entry(parent, std::string(name_of(folder)), 0);
    return {PathState::Deleted};
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const std::system_error*>(&error);
    const bool lacks_right =
        refusal != nullptr && (refusal->code().value() == EACCES || refusal->code().value() == EPERM);
    return {PathState::Unreadable,
            fmt::format("user ID {} could not delete all of {}: {}{}", acting_uid(), quote(path),
                        error.what(), lacks_right ? "; " + how_to_grant_access() : "")};
  }
}

void remove_file_and_empty_folders(const Path& root, const std::string& path) {
  unlink((root / path).c_str());
  std::string_view folder = folder_of(path);
  while (!folder.empty() && rmdir((root / folder).c_str()) == 0) folder = folder_of(folder);
}

}  // namespace tbhub::agent
