#include "agent/sync/cache/replica.hpp"

#include <fcntl.h>

#include "agent/sync/cache/manifest.hpp"
#include "agent/sync/cache/parallel_copy.hpp"
#include "common/base/log.hpp"
#include "common/base/paths.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::agent {
namespace {

constexpr std::size_t kMaxProjectorConfigBytes = 4 * kMiB;
constexpr Duration kSaveInterval = 60s;
/// A file that is overwritten with a longer one looks as if it had grown. So a file that has grown is
/// compared in full once it has been unchanged for this long, at no more than the rate below for each source.
constexpr Duration kUnchangedBeforeCheck = 10s;
constexpr std::int64_t kCheckedBytesPerSecond = 256 * kKiB;
/// A pass may spend this long on syncing to disk, and as long on verifying the index.
constexpr Duration kMaintenanceSlice = 100ms;

std::function<bool()> for_a_slice() {
  return [end = now() + kMaintenanceSlice] { return now() < end; };
}

}  // namespace

void Replica::load() {
  table_.load();
  fresh_at_us_ = saved_fresh_at_us_ = load_fresh_time(table_.folder());
  is_loaded_ = true;
  const Lock lock(mutex_);
  summary_.fresh_at_us = fresh_at_us_;
}

void Replica::save() {
  saved_at_ = now();
  if (!is_loaded_) return;
  try {
    if (std::exchange(saved_fresh_at_us_, fresh_at_us_) != fresh_at_us_ && exists(root()))
      save_fresh_time(table_.folder(), fresh_at_us_);
    table_.save();
    if (exists(table_.folder())) mounts_.save();
  } catch (const std::exception& error) {
    log::warning("cannot record what is cached of {}: {}", table_.uri(), error.what());
  }
}

void Replica::close(const std::function<bool()>& should_continue) {
  table_.index().pause();
  save();
  table_.sync_to_disk(should_continue);
  save();
  try {
    if (should_continue()) table_.index().seal(Durability::Synced);
  } catch (const std::system_error& error) {
    log::warning("cannot record the index of {}: {}", table_.uri(), error.what());
  }
}

Replica::Result Replica::pass(SourceReader& reader, ScanMode mode, std::vector<Selection> selections,
                              const std::stop_token& stop) {
  wanted_.selections = std::move(selections);
  Result result;
  ScanSummary summary = this->summary();
  try {
    maintain(mode);
    mounts_.begin_pass();
    // No inotify event announces the files that come back with a filesystem.
    if (std::erase_if(missing_mounts_, [this](const std::string& point) { return mounts_.has(point); }) > 0)
      mode = ScanMode::Full;
    const Listing& listing = reader.scan(mode, wanted_, stop);
    publish(listing.real_paths);
    table_.report_progress();
    result = {.searching = listing.searching, .next_scan = listing.next_scan};
    summary = {.problems = listing.problems,
               .exists = listing.exists,
               .has_other_files = listing.has_other_files,
               .synced_at_us = listing.problems.contains("") ? summary.synced_at_us : to_micros(now()),
               .real_paths = listing.real_paths,
               .stalled = std::move(summary.stalled)};
    remove_moved(listing);
    note_mounts(listing, mode);
    if (!listing.searching) remove_deleted(listing, summary);
    if (!missing_mounts_.empty()) {
      summary.problems.try_emplace("",
                                   fmt::format("a filesystem that holds logs of {} is no longer mounted on "
                                               "the agent; the board keeps what it has",
                                               quote(table_.uri())));
    }
    copy_in_parallel(reader, table_, plan(listing, mode, summary), stop);
    if (find_assets()) result = {.searching = true, .next_scan = now()};
  } catch (const std::exception& error) {
    // The boards keep the files that they have.
    summary.problems[""] = error.what();
  }
  // An unfinished search continues at once, while the files that it has found are indexed.
  if (!result.searching) table_.index().wait(stop);
  if (!result.searching && !stop.stop_requested() && is_up_to_date(summary))
    fresh_at_us_ = summary.synced_at_us;
  summary.fresh_at_us = fresh_at_us_;
  {
    const Lock lock(mutex_);
    summary_ = std::move(summary);
  }
  if (now() - saved_at_ > kSaveInterval) {
    table_.sync_to_disk(for_a_slice());
    save();
  }
  result.changed = table_.take_changed();
  return result;
}

void Replica::maintain(ScanMode mode) {
  if (!is_loaded_) {
    load();
  } else if (mode == ScanMode::Full) {
    for (const auto& [path, entry] : table_.entries()) table_.forget_if_missing(path, entry);
  }
  if (table_.budget().was_lately_full())
    table_.remove_if([this](const std::string& path, const Entry&) { return !wanted_.holds(path); });
  if (is_poll(mode)) table_.index().verify(for_a_slice());
  catch_up_index(mode != ScanMode::Changes);
  find_assets();
}

void Replica::catch_up_index(bool retries) {
  const data::Index& index = table_.index();
  for (const auto& [path, entry] : table_.entries()) {
    const Copy& copy = entry.copy;
    if (!index.has_request(copy.id, copy.bytes) && (retries || index.problem(copy.id).empty()) &&
        wanted_.holds(path))
      table_.request_index(path, copy);
  }
}

bool Replica::find_assets() {
  std::map<std::string, std::pair<std::uint64_t, Strings>> found;
  std::set<std::string, std::less<>> assets;
  for (const auto& [path, entry] : table_.entries()) {
    if (entry.copy.id == 0 || !events::is_projector_config(path)) continue;
    auto& [id, named] = found[path] = assets_[path];
    if (std::exchange(id, entry.copy.id) != entry.copy.id) {
      const auto length = std::min(static_cast<std::size_t>(entry.copy.bytes), kMaxProjectorConfigBytes);
      named = events::projector_assets(path, read_at(open_file(root() / path, O_RDONLY), 0, length));
    }
    assets.insert(named.begin(), named.end());
  }
  assets_ = std::move(found);
  return std::exchange(wanted_.assets, assets) != assets;
}

bool Replica::is_up_to_date(const ScanSummary& summary) const {
  return !summary.problems.contains("") && summary.stalled.empty() && summary.oversized.empty() &&
         std::ranges::all_of(table_.entries(),
                             [](const auto& entry) { return entry.second.problem.empty(); });
}

void Replica::publish(const RealPaths& real_paths) {
  const Lock lock(mutex_);
  if (std::exchange(summary_.real_paths, real_paths) != real_paths) table_.bump_revision();
}

void Replica::remove_moved(const Listing& listing) {
  table_.remove_if([&](const std::string& path, const Entry& entry) {
    const auto listed = listing.files.find(path);
    return listed != listing.files.end() && entry.real_path && *entry.real_path != listed->second.real_path;
  });
}

std::string Replica::real_path_of(const std::string& path,
                                  const std::optional<std::string>& if_symlinked) const {
  return if_symlinked && !if_symlinked->empty() ? *if_symlinked : join_path(table_.uri(), path);
}

void Replica::note_mounts(const Listing& listing, ScanMode mode) {
  if (!is_local()) return;
  for (const auto& [path, listed] : listing.files) {
    // A known file may be left over in the listing from before an unmount, unless a full scan has just ended.
    const bool is_seen = !table_.entries().contains(path) || (mode == ScanMode::Full && !listing.searching);
    if (is_seen && wanted_.holds(path)) mounts_.note_present(real_path_of(path, listed.real_path));
  }
}

void Replica::remove_deleted(const Listing& listing, ScanSummary& summary) {
  missing_mounts_.clear();
  summary.stalled.clear();
  table_.remove_if([&](const std::string& path, const Entry& entry) {
    // The reader may not have searched for a file that no board wants.
    if (!wanted_.holds(path) || (listing.problems.empty() && listing.files.contains(path))) return false;
    // A file under a path that could not be read may still exist.
    for (std::string_view part = path;; part = folder_of(part)) {
      if (listing.problems.contains(std::string(part))) {
        summary.stalled.emplace(part);
        return false;
      }
      if (part.empty()) break;
    }
    if (listing.files.contains(path)) return false;
    const std::string point = mounts_.missing_for(real_path_of(path, entry.real_path));
    if (!point.empty()) missing_mounts_.insert(point);
    return point.empty();
  });
}

CompareScope Replica::scope_for(const Entry& entry, const FileVersion& listed, ScanMode mode) {
  const CompareScope scope = compare_scope(entry.copy.version, listed);
  if (!entry.problem.empty()) {
    const bool waits_for_poll = mode == ScanMode::Changes && entry.source_bytes == listed.size;
    return waits_for_poll ? CompareScope::None : std::max(scope, CompareScope::Ends);
  }
  // Reading from a store costs its owner money, so an object is checked only by its hash.
  if (scope != CompareScope::None || !entry.copy.is_unchecked || !is_poll(mode) || !is_local()) return scope;
  if (now() < std::max(next_whole_check_, entry.copied_at + kUnchangedBeforeCheck)) return scope;
  next_whole_check_ = std::max(next_whole_check_, now() - kUnchangedBeforeCheck) +
                      (Duration(1s) * entry.copy.bytes / kCheckedBytesPerSecond);
  return CompareScope::Whole;
}

std::vector<CopyTable::Outdated> Replica::plan(const Listing& listing, ScanMode mode, ScanSummary& summary) {
  std::vector<CopyTable::Outdated> outdated;
  const CopyTable::Entries& entries = table_.entries();
  for (const auto& [path, listed] : listing.files) {
    const auto known = entries.find(path);
    const CompareScope scope =
        known == entries.end() ? CompareScope::Whole : scope_for(known->second, listed, mode);
    if (scope != CompareScope::None && wanted_.holds(path)) outdated.push_back({&path, &listed, scope});
  }
  if (outdated.empty()) return outdated;
  summary.cache_bytes = table_.budget().limit();
  WantedFiles fitting;
  for (const Selection& selection : wanted_.selections) {
    std::int64_t bytes = 0;
    for (const auto& [path, version] : listing.files) bytes += selection.holds(path) ? version.size : 0;
    // Copying a selection that can never fit would only evict all other replicas.
    (bytes > summary.cache_bytes ? summary.oversized : fitting.selections).push_back(selection);
  }
  std::erase_if(outdated, [&fitting](const auto& file) { return !fitting.holds(*file.path); });
  table_.prepare(outdated);
  return outdated;
}

ScanSummary Replica::summary() const {
  const Lock lock(mutex_);
  return summary_;
}

}  // namespace tbhub::agent
