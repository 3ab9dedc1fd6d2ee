#include "cli/uploads/local_logs.hpp"

#include <fmt/core.h>

#include <ctime>

#include "common/base/paths.hpp"
#include "common/events/log_files.hpp"
#include "common/protocol/upload.hpp"

namespace tbhub::cli {
namespace {

/// After a search, the next waits for this many times the CPU time that it took.
constexpr int kRestPerSearchTime = 300;
constexpr Duration kLongestSearchRest = 2min;
constexpr std::size_t kMaxRecentFiles = 64;
constexpr std::size_t kMaxSearchDepth = 32;
constexpr std::size_t kMaxProjectorConfigBytes = 16 * kMiB;

Duration thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1000);
}

}  // namespace

FileStamp FileStamp::of(const struct stat& status) {
  return {status.st_size, (status.st_mtim.tv_sec * 1000000000) + status.st_mtim.tv_nsec, status.st_ino};
}

void LocalLogs::note_problem(const std::string& path, std::string_view why) {
  problems_.push_back(fmt::format("{} is left out: {}", quote((root_ / path).native()), why));
}

void LocalLogs::add_file(const std::string& path, Files& found) {
  struct stat status{};
  if (stat((root_ / path).c_str(), &status) != 0) {
    if (errno != ENOENT && errno != ENOTDIR) note_problem(path, std::generic_category().message(errno));
    return;
  }
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return;
  if (const std::string_view problem = protocol::upload_path_problem(path); !problem.empty())
    return note_problem(path, problem);
  if (!events::is_event_path(path) && status.st_size > protocol::kMaxWholeFileBytes)
    return note_problem(path, "only an event file may be over " + format_size(protocol::kMaxWholeFileBytes));
  if (!found.emplace(path, FileStamp::of(status)).second || !events::is_projector_config(path)) return;
  try {
    for (const std::string& asset :
         events::projector_assets(path, read_file(root_ / path, kMaxProjectorConfigBytes)))
      add_file(asset, found);
  } catch (const std::exception& error) {
    note_problem(path, error.what());
  }
}

void LocalLogs::search_folder(const std::string& folder, std::vector<std::pair<dev_t, ino_t>>& above,
                              Files& found) {
  struct stat status{};
  const Path place = root_ / folder;
  // A symlink may lead back to a folder above it.
  if (stat(place.c_str(), &status) != 0 || contains(above, std::pair(status.st_dev, status.st_ino))) return;
  if (above.size() == kMaxSearchDepth)
    return note_problem(folder, fmt::format("it is over {} folders deep", kMaxSearchDepth));
  above.emplace_back(status.st_dev, status.st_ino);
  std::error_code error;
  for (std::filesystem::directory_iterator entry(place, error); !error && entry != end(entry);
       entry.increment(error)) {
    const std::string path = join_path(folder, name_of(entry->path().native()));
    if (std::error_code unknown; entry->is_directory(unknown)) {
      search_folder(path, above, found);
    } else if (events::is_log_file(path)) {
      add_file(path, found);
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) note_problem(folder, error.message());
  above.pop_back();
}

LocalLogs::Files LocalLogs::search() {
  const Duration began = thread_cpu_time();
  problems_.clear();
  Files found;
  std::vector<std::pair<dev_t, ino_t>> above;
  search_folder("", above, found);
  std::vector<std::pair<std::int64_t, std::string_view>> by_time;
  for (const auto& [path, stamp] : found) {
    if (events::is_event_path(path)) by_time.emplace_back(stamp.modified_ns, path);
  }
  const auto last = by_time.begin() + std::min<std::ptrdiff_t>(kMaxRecentFiles, std::ssize(by_time));
  std::ranges::partial_sort(by_time, last, std::greater());
  recent_.clear();
  for (auto one = by_time.begin(); one != last; ++one) recent_.emplace_back(one->second);
  next_search_ = now() + std::min(kLongestSearchRest, (thread_cpu_time() - began) * kRestPerSearchTime);
  return found;
}

LocalLogs::Files LocalLogs::poll() {
  if (now() >= next_search_) return search();
  problems_.clear();
  Files found;
  for (const std::string& path : recent_) add_file(path, found);
  return found;
}

}  // namespace tbhub::cli
