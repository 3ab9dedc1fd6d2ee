#include "agent/mirror/tree.hpp"

#include <set>

#include "agent/paths/deletion.hpp"
#include "agent/sources/path_map.hpp"
#include "agent/sources/plugin_files.hpp"
#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {

Tree::Tree(Path root, Path draft) : root_(std::move(root)), draft_(std::move(draft)) {
  make_readable_directory(root_);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root_)) {
    if (entry.is_regular_file()) shown_[entry.path().lexically_relative(root_)];
  }
}

Tree::Result Tree::arrange(const Layout& layout, const Strings& unsettled) {
  Result result;
  std::erase_if(shown_, [&](const auto& entry) {
    const bool may_return =
        entry.second.id == 0 && (contains(unsettled, "") || is_within_any(entry.first, unsettled));
    if (layout.contains(entry.first) || may_return) return false;
    remove_file_and_empty_folders(root_, entry.first);
    result.needs_reload = true;
    return true;
  });
  // A run's files appear in name order, each once those before it are whole.
  std::set<std::string_view> waiting_runs;
  for (const auto& [path, placement] : layout) {
    const bool in_order = is_event_path(path) && !placement.stands_apart;
    const bool waits = in_order && waiting_runs.contains(folder_of(path)) && !shown_.contains(path);
    if (in_order && placement.busy) waiting_runs.insert(folder_of(path));
    try {
      if (!waits && placement.id != 0 && place(path, placement)) result.needs_reload = true;
    } catch (const std::system_error& error) {
      // A copy that has just been deleted is missing from the next layout.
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
  const Shown before = is_new ? Shown() : known->second;
  if (before.id == placement.id && before.bytes == placement.bytes) return false;
  if (before.id != placement.id) link(path, placement, !is_new);
  shown_[path] = {placement.id, placement.bytes, placement.stands_apart};
  // The projector reads its files once.
  if (!is_event_path(path)) return !is_profile_file(path);
  // The loader would take an earlier file's new events for a restart of the run, and drop the later steps.
  return (!is_new && before.id != placement.id) ||
         (placement.bytes > 0 && !placement.stands_apart && has_later_events(path));
}

void Tree::link(const std::string& path, const Placement& placement, bool replaces) const {
  make_folders_for(path);
  if (!replaces) return std::filesystem::create_hard_link(placement.file, root_ / path);
  // A rename onto the same file leaves the draft.
  std::filesystem::remove(draft_);
  std::filesystem::create_hard_link(placement.file, draft_);
  std::filesystem::rename(draft_, root_ / path);
  std::filesystem::remove(draft_);
}

void Tree::make_folders_for(const std::string& path) const {
  const std::string folder(folder_of(path));
  if (std::filesystem::is_directory(root_ / folder)) return;
  if (!folder.empty()) make_folders_for(folder);
  make_readable_directory(root_ / folder);
}

bool Tree::has_later_events(const std::string& path) const {
  const std::string prefix = path.substr(0, path.rfind('/') + 1);
  for (auto later = shown_.upper_bound(path); later != shown_.end() && later->first.starts_with(prefix);) {
    if (const std::size_t slash = later->first.find('/', prefix.size()); slash != std::string::npos) {
      later = shown_.lower_bound(later->first.substr(0, slash) + kPastSlash);
    } else if (is_event_path(later->first) && !later->second.stands_apart) {
      return true;
    } else {
      ++later;
    }
  }
  return false;
}

}  // namespace tbhub::agent
