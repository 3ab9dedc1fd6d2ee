#include "agent/mirror/tree.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

/// The board runs as another user, whatever the agent's umask.
Fd open_readable(const Path& path, int flags) {
  Fd file = open_file(path, O_RDWR | O_CREAT | flags);
  if (fchmod(file.get(), 0644) != 0) throw_errno("cannot share " + path.string());
  return file;
}

}  // namespace

std::unique_lock<std::mutex> Tree::lock_for_change() {
  std::unique_lock lock(mutex_);
  if (closed_) throw Error(Code::FailedPrecondition, "the board has ended");
  return lock;
}

void Tree::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
}

Strings Tree::files_in(const std::string& folder) const {
  Strings files;
  if (!std::filesystem::is_directory(root_ / folder)) return files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root_ / folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path().lexically_relative(root_));
  }
  return files;
}

void Tree::make_folders_for(const std::string& path) const {
  const std::string folder(folder_of(path));
  if (std::filesystem::is_directory(root_ / folder)) return;
  if (!folder.empty()) make_folders_for(folder);
  make_readable_directory(root_ / folder);
}

Fd Tree::open(const std::string& path) {
  const auto lock = lock_for_change();
  make_folders_for(path);
  return open_readable(root_ / path, 0);
}

bool Tree::remove(const std::string& path) {
  const auto lock = lock_for_change();
  if (unlink((root_ / path).c_str()) != 0) return false;
  std::string_view folder = folder_of(path);
  while (!folder.empty() && rmdir((root_ / folder).c_str()) == 0) folder = folder_of(folder);
  return true;
}

Path Tree::draft_of(const std::string& path) const { return staging_ / (digest(path) + ".draft"); }

Fd Tree::open_draft(const std::string& path) {
  const auto lock = lock_for_change();
  return open_readable(draft_of(path), O_TRUNC);
}

void Tree::publish_draft(const std::string& path) {
  const auto lock = lock_for_change();
  make_folders_for(path);
  std::filesystem::rename(draft_of(path), root_ / path);
}

}  // namespace tbhub::agent
