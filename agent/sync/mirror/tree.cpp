#include "agent/sync/mirror/tree.hpp"

#include "agent/sync/paths/deletion.hpp"
#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::agent {

Tree::Tree(Path root, Path temp_file) : root_(std::move(root)), temp_file_(std::move(temp_file)) {
  make_readable_directory(root_);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root_)) {
    if (entry.is_regular_file()) shown_[entry.path().lexically_relative(root_)];
  }
}

Tree::Result Tree::arrange(const Layout& layout, const Strings& syncing) {
  Result result;
  std::erase_if(shown_, [&](const auto& entry) {
    const bool may_return =
        entry.second == 0 && (contains(syncing, "") || is_within_any(entry.first, syncing));
    if (layout.contains(entry.first) || may_return) return false;
    remove_file_and_empty_folders(root_, entry.first);
    result.needs_reload = true;
    return true;
  });
  for (const auto& [path, placement] : layout) {
    try {
      if (placement.id != 0 && place(path, placement)) result.needs_reload = true;
    } catch (const std::system_error& error) {
      // The copy has just been deleted, and the next layout will leave it out.
      if (error.code().value() == ENOENT) continue;
      result.problems[path] =
          fmt::format("the agent cannot show {}: {}", quote(path), error.code().message());
    }
  }
  return result;
}

bool Tree::place(const std::string& path, const Placement& placement) {
  const auto known = shown_.find(path);
  const bool is_new = known == shown_.end();
  if (!is_new && known->second == placement.id) return false;
  hard_link(path, placement, !is_new);
  shown_[path] = placement.id;
  return events::is_event_path(path) ? !is_new : !events::is_profile_file(path);
}

void Tree::hard_link(const std::string& path, const Placement& placement, bool replaces) const {
  make_folders_for(path);
  if (!replaces) return std::filesystem::create_hard_link(placement.file, root_ / path);
  // A rename onto another hard link of the same file leaves the temporary file behind.
  std::filesystem::remove(temp_file_);
  std::filesystem::create_hard_link(placement.file, temp_file_);
  std::filesystem::rename(temp_file_, root_ / path);
  std::filesystem::remove(temp_file_);
}

void Tree::make_folders_for(const std::string& path) const {
  const std::string folder(folder_of(path));
  if (std::filesystem::is_directory(root_ / folder)) return;
  if (!folder.empty()) make_folders_for(folder);
  make_readable_directory(root_ / folder);
}

}  // namespace tbhub::agent
