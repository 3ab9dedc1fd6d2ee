#include "agent/mirror/joiner.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/cache/copier.hpp"
#include "agent/sources/plugin_files.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

/// It sorts before the file of an experiment's stored metrics.
constexpr std::string_view kJoinedName = "events.out.tfevents.0.joined";

}  // namespace

std::size_t max_open_event_files() {
  constexpr rlim_t kForSockets = 128;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<rlim_t>(files.rlim_max, 2 * kForSockets, kMaxSourceFiles) - kForSockets;
}

Layout Joiner::apply(Layout layout, std::map<std::string, std::string>& problems) {
  // Early, so that a growing board switches well before its loader runs out.
  joins_ = joins_ || layout.size() > max_open_files_ / 2;
  if (!joins_) return layout;
  const auto is_part = [](const auto& entry) {
    return is_event_path(entry.first) && !entry.second.stands_apart;
  };
  std::map<std::string, std::vector<const Placement*>> runs;
  for (const auto& entry : layout) {
    if (is_part(entry)) runs[std::string(folder_of(entry.first))].push_back(&entry.second);
  }
  std::erase_if(runs, [](const auto& entry) { return entry.second.size() == 1; });
  std::erase_if(joined_, [&runs](const auto& entry) {
    if (runs.contains(entry.first)) return false;
    unlink(entry.second.placement.file.c_str());
    return true;
  });
  for (const auto& [run, files] : runs) {
    try {
      catch_up(joined_[run], files);
    } catch (const std::system_error& error) {
      problems[join_path(run, kJoinedName)] =
          fmt::format("the agent cannot show {}: {}", quote(run), error.code().message());
    }
  }
  std::erase_if(layout, [&](const auto& entry) {
    return is_part(entry) && runs.contains(std::string(folder_of(entry.first)));
  });
  for (const auto& [run, joined] : joined_) layout[join_path(run, kJoinedName)] = joined.placement;

  std::size_t open_files = 0;
  for (auto entry = layout.begin(); entry != layout.end();) {
    const bool fits = !is_event_path(entry->first) || ++open_files <= max_open_files_;
    if (!fits) {
      problems[entry->first] = fmt::format(
          "the board shows only {} runs, as TensorBoard keeps a file open for each; choose fewer, or raise "
          "the agent's limit on open files",
          max_open_files_);
    }
    entry = fits ? std::next(entry) : layout.erase(entry);
  }
  return layout;
}

void Joiner::catch_up(Joined& joined, const std::vector<const Placement*>& files) const {
  std::vector<Part>& parts = joined.parts;
  Placement& whole = joined.placement;
  bool has_only_grown = whole.id != 0 && parts.size() <= files.size();
  for (std::size_t i = 0; has_only_grown && i < parts.size(); ++i) {
    has_only_grown =
        parts[i].id == files[i]->id && (parts[i].bytes == files[i]->bytes || i + 1 == parts.size());
  }
  if (!has_only_grown) {
    if (whole.file.empty()) whole.file = folder_ / fmt::format("joined-{}", new_file_id());
    create_readable(whole.file);
    whole = {whole.file, new_file_id()};
    parts.clear();
  }
  Fd target;
  for (std::size_t i = std::max<std::size_t>(parts.size(), 1) - 1; i < files.size(); ++i) {
    const Placement& file = *files[i];
    if (i == parts.size()) parts.emplace_back();
    Part& part = parts[i];
    part.id = file.id;
    while (part.bytes < file.bytes) {
      if (!target) target = open_file(whole.file, O_WRONLY);
      const Fd source(open(file.file.c_str(), O_RDONLY | O_CLOEXEC));
      const auto length = static_cast<std::size_t>(std::min(kMiB, file.bytes - part.bytes));
      const std::string bytes = source ? read_at(source, part.bytes, length) : "";
      // The cache has just replaced or deleted it, and will say so.
      if (bytes.empty()) return;
      write_at(target, whole.bytes, bytes);
      whole.bytes += std::ssize(bytes);
      part.bytes += std::ssize(bytes);
    }
    if (!file.busy) continue;
    if (part.id == 0) parts.pop_back();
    return;
  }
}

}  // namespace tbhub::agent
