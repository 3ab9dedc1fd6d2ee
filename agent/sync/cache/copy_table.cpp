#include "agent/sync/cache/copy_table.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "agent/sync/cache/manifest.hpp"
#include "agent/sync/paths/deletion.hpp"
#include "common/base/check.hpp"
#include "common/base/paths.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::agent {
namespace {

std::string damage_message(const Copy& copy, const std::string& uri) {
  if (copy.damaged && copy.bytes == 0)
    return fmt::format(
        "{} is damaged at byte 0, or is no event file; if it is stored compressed, store it plain",
        quote(uri));
  if (copy.damaged)
    return fmt::format("{} is damaged at byte {}; the events before that are shown", quote(uri), copy.bytes);
  return fmt::format("{} is damaged at byte {}; the event there is skipped", quote(uri), copy.corrupt_begin);
}

}  // namespace

CopyTable::CopyTable(std::string uri, std::string key, DiskBudget& budget, std::function<void()> progress)
    : uri_(std::move(uri)),
      key_(std::move(key)),
      budget_(budget),
      progress_(std::move(progress)),
      folder_(budget_.open(key_)),
      root_(files_of(folder_)),
      index_(folder_ / "index", std::bind_front(&DiskBudget::reserve, &budget_, key_), [this] {
        ++revision_;
        progress_();
      }) {}

CopyTable::~CopyTable() {
  index_.pause();
  budget_.close(key_);
}

void CopyTable::load() {
  std::filesystem::remove_all(temp_folder());
  const bool is_local = uri_.starts_with('/');
  const Copies copies = load_manifest(folder_, is_local);
  std::map<std::uint64_t, std::int64_t> lengths;
  for (const auto& [path, copy] : copies) lengths[copy.id] = copy.bytes;
  std::int64_t bytes = index_.load(lengths);
  const Lock lock(mutex_);
  for (const auto& [path, copy] : copies) {
    bytes += copy.bytes;
    entries_[path] = {.copy = copy, .source_bytes = copy.bytes};
    if (copy.version.size >= 0 || !is_local) entries_[path].real_path = copy.version.real_path;
  }
  budget_.set_usage(key_, bytes);
  saved_revision_ = ++revision_;
}

void CopyTable::save() {
  if (std::exchange(saved_revision_, revision_) == revision_) return;
  Copies copies;
  for (const auto& [path, entry] : entries()) {
    if (entry.copy.id != 0) copies.emplace_back(path, entry.copy);
  }
  if (exists(folder_)) save_manifest(folder_, copies);
  index_.seal(Durability::Cached);
}

void CopyTable::sync_to_disk(const std::function<bool()>& should_continue) {
  for (const auto& [path, entry] : entries()) {
    if (entry.copy.synced_bytes == entry.copy.bytes) continue;
    if (!should_continue()) return;
    const Fd file(open((root_ / path).c_str(), O_RDONLY | O_CLOEXEC));
    if (file.get() < 0 || fdatasync(file.get()) != 0) continue;
    const Lock lock(mutex_);
    entries_.at(path).copy.synced_bytes = entry.copy.bytes;
    saved_revision_ = 0;
  }
}

void CopyTable::prepare(const std::vector<Outdated>& files) {
  const Lock lock(mutex_);
  for (const Outdated& file : files) {
    Entry& entry = entries_[*file.path];
    entry.source_bytes = file.listed->size;
    if (entry.copy.id == 0) entry.real_path = file.listed->real_path;
  }
  ++revision_;
}

void CopyTable::update(const std::string& path, const Copy& copy, std::optional<std::string> problem) {
  const Lock lock(mutex_);
  Entry& entry = entries_.at(path);
  // The index of a copy stays true only because a copy that keeps its ID never shrinks.
  CHECK(copy.id != entry.copy.id || copy.bytes >= entry.copy.bytes);
  if (copy.id != entry.copy.id || copy.bytes != entry.copy.bytes) changed_ = true;
  entry.copy = copy;
  entry.copied_at = now();
  if (copy.version.size >= 0) entry.real_path = copy.version.real_path;
  if (problem) entry.problem = std::move(*problem);
  ++revision_;
}

void CopyTable::remove_if(const std::function<bool(const std::string&, const Entry&)>& should_remove) {
  const Lock lock(mutex_);
  std::erase_if(entries_, [&](const auto& item) {
    const auto& [path, entry] = item;
    if (!should_remove(path, entry)) return false;
    remove_file_and_empty_folders(root_, path);
    std::ignore = reserve(-entry.copy.bytes);
    index_.forget(entry.copy.id);
    changed_ = true;
    ++revision_;
    return true;
  });
}

void CopyTable::forget_if_missing(const std::string& path, const Entry& entry) {
  if (entry.copy.id == 0 || access((root_ / path).c_str(), F_OK) == 0 || errno != ENOENT) return;
  std::ignore = reserve(-entry.copy.bytes);
  index_.forget(entry.copy.id);
  const Lock lock(mutex_);
  entries_.at(path).copy = {};
  ++revision_;
}

void CopyTable::request_index(const std::string& path, const Copy& copy) {
  if (events::is_event_path(path)) index_.request(copy.id, root_ / path, copy.bytes, copy.corrupt_end > 0);
}

std::vector<CachedFile> CopyTable::files(const Selection& selection) const {
  std::vector<CachedFile> files;
  const Lock lock(mutex_);
  for (const auto& [path, entry] : entries_) {
    if (!selection.holds(path)) continue;
    std::string problem = entry.problem;
    if (const std::string why = problem.empty() ? index_.problem(entry.copy.id) : ""; !why.empty())
      problem = fmt::format("cannot index {}: {}", quote(join_path(uri_, path)), why);
    const bool is_behind = !problem.empty();
    if (problem.empty() && (entry.copy.damaged || entry.copy.corrupt_end > 0))
      problem = damage_message(entry.copy, join_path(uri_, path));
    files.push_back({path, entry.copy.id, entry.copy.bytes, entry.source_bytes, std::move(problem),
                     entry.real_path, index_.find(entry.copy.id), is_behind});
  }
  return files;
}

}  // namespace tbhub::agent
