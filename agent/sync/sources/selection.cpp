#include "agent/sync/sources/selection.hpp"

#include <fnmatch.h>

#include "common/base/paths.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::agent {
namespace {

enum class GlobMatch : std::uint8_t { No, Deeper, Yes };

/// Returns `Yes` if the glob matches the path or a folder above it, and `Deeper` if it might match something
/// under the path.
GlobMatch match_glob(std::string_view glob, std::string_view path) {
  const std::vector<std::string_view> patterns = split(glob, '/');
  // `positions` holds the patterns that could come next. As a set, it spares `**` any backtracking.
  const auto reach = [&patterns](std::set<std::size_t>& positions, std::size_t position) {
    while (positions.insert(position).second && position < patterns.size() && patterns[position] == "**")
      ++position;
  };
  std::set<std::size_t> positions;
  reach(positions, 0);
  for (const std::string_view name : split(path, '/')) {
    if (positions.contains(patterns.size())) return GlobMatch::Yes;
    std::set<std::size_t> next;
    for (const std::size_t position : positions) {
      const std::string pattern(patterns[position]);
      if (pattern == "**") {
        reach(next, position);
      } else if (pattern == name || fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0) {
        reach(next, position + 1);
      }
    }
    positions = std::move(next);
  }
  if (positions.empty()) return GlobMatch::No;
  return positions.contains(patterns.size()) ? GlobMatch::Yes : GlobMatch::Deeper;
}

bool matches_any(const Strings& patterns, const std::string& run) {
  return std::ranges::any_of(patterns, [&run](const std::string& pattern) {
    for (std::size_t start = 0;; ++start) {
      const char* rest = run.c_str() + start;
      if (is_within(rest, pattern) || fnmatch(pattern.c_str(), rest, FNM_LEADING_DIR) == 0) return true;
      start = run.find('/', start);
      if (start == std::string::npos) return false;
    }
  });
}

bool is_in_folders(const Selection& selection, std::string_view path) {
  return !selection.folders || selection.folders->contains(path.substr(0, path.find('/')));
}

}  // namespace

bool Selection::holds(std::string_view file) const {
  if (!is_in_folders(*this, file) || (!glob.empty() && match_glob(glob, file) != GlobMatch::Yes))
    return false;
  if (include.empty() && exclude.empty()) return true;
  const std::string run = events::run_of(file);
  return (include.empty() || matches_any(include, run)) && !matches_any(exclude, run);
}

bool Selection::may_hold(std::string_view folder) const {
  return folder.empty() ||
         (is_in_folders(*this, folder) && (glob.empty() || match_glob(glob, folder) != GlobMatch::No) &&
          !matches_any(exclude, std::string(folder)));
}

bool WantedFiles::lists(std::string_view file) const {
  return events::is_log_file(file) || assets.contains(file);
}

bool WantedFiles::holds(std::string_view file) const {
  return std::ranges::any_of(selections, [file](const Selection& one) { return one.holds(file); });
}

bool WantedFiles::may_hold(std::string_view folder) const {
  return std::ranges::any_of(selections, [folder](const Selection& one) { return one.may_hold(folder); });
}

}  // namespace tbhub::agent
