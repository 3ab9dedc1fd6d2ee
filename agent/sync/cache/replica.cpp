#include "agent/sync/cache/replica.hpp"

#include <fcntl.h>

#include <thread>

#include <unistd.h>
#include "agent/sync/cache/manifest.hpp"
#include "agent/sync/paths/deletion.hpp"
#include "agent/sync/sources/plugin_files.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

constexpr std::size_t kMaxProjectorConfigBytes = 4 * kMiB;
constexpr Duration kSaveInterval = 60s;
/// After this many failures in a row, the rest of a pass waits for the next.
constexpr int kMaxFailures = 32;
/// While a long file comes, it is indexed after this much, or this long.
constexpr std::int64_t kIndexEveryBytes = 16 * kMiB;
constexpr Duration kIndexEvery = 1s;
/// A file that is written over with a longer one looks as if it had grown. So one that has grown is compared
/// in full once it has been still for this long, as far as the source's budget allows.
constexpr Duration kStillBeforeCheck = 10s;
constexpr std::int64_t kCheckedBytesPerSecond = 256 * kKiB;
/// What a pass may spend on syncing to disk, or on checking the index.
constexpr Duration kUpkeepSlice = 100ms;

std::function<bool()> for_a_slice() {
  return [end = now() + kUpkeepSlice] { return now() < end; };
}

bool is_poll(ScanMode mode) { return mode == ScanMode::Poll || mode == ScanMode::QuietPoll; }

std::string damage_of(const Copy& copy, const std::string& uri) {
  if (copy.damaged)
    return fmt::format("{} is damaged at byte {}; the events before that are shown", quote(uri), copy.bytes);
  if (copy.corrupt_end == 0) return "";
  return fmt::format("{} is damaged at byte {}; the event there is skipped", quote(uri), copy.corrupt_begin);
}

}  // namespace

Replica::Replica(std::string uri, std::string key, DiskBudget& budget, std::function<void()> progress)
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

Replica::~Replica() {
  index_.pause();
  budget_.close(key_);
}

void Replica::load() {
  std::filesystem::remove_all(folder_ / "drafts");
  Copies copies = load_manifest(folder_);
  std::map<std::uint64_t, std::int64_t> lengths;
  for (const auto& [path, copy] : copies) lengths[copy.id] = copy.bytes;
  std::int64_t bytes = index_.load(lengths);
  const std::lock_guard lock(mutex_);
  for (auto& [path, copy] : copies) {
    bytes += copy.bytes;
    entries_[path] = {.copy = copy, .source_bytes = copy.bytes};
    if (copy.version.size >= 0 || !uri_.starts_with('/')) entries_[path].real_path = copy.version.real_path;
  }
  summary_.fresh_at_us = saved_fresh_at_us_ = load_fresh_time(folder_);
  budget_.set_usage(key_, bytes);
  loaded_ = true;
  saved_revision_ = ++revision_;
}

void Replica::save() {
  saved_at_ = now();
  if (!loaded_) return;
  try {
    if (std::exchange(saved_fresh_at_us_, summary_.fresh_at_us) != summary_.fresh_at_us && exists(root_))
      save_fresh_time(folder_, summary_.fresh_at_us);
    if (std::exchange(saved_revision_, revision_) == revision_) return;
    Copies copies;
    for (const auto& [path, entry] : entries_) {
      if (entry.copy.id != 0) copies.emplace_back(path, entry.copy);
    }
    if (exists(folder_)) {
      save_manifest(folder_, copies);
      mounts_.save();
    }
    index_.seal(Durability::Cached);
  } catch (const std::exception& error) {
    log::warning("cannot record what is cached of {}: {}", uri_, error.what());
  }
}

void Replica::sync_copies(const std::function<bool()>& should_continue) {
  for (auto& [path, entry] : entries_) {
    if (entry.copy.synced_bytes == entry.copy.bytes) continue;
    if (!should_continue()) return;
    const Fd file(open((root_ / path).c_str(), O_RDONLY | O_CLOEXEC));
    if (file.get() < 0 || fdatasync(file.get()) != 0) continue;
    entry.copy.synced_bytes = entry.copy.bytes;
    saved_revision_ = 0;
  }
}

void Replica::close(const std::function<bool()>& should_continue) {
  index_.pause();
  save();
  sync_copies(should_continue);
  save();
  try {
    if (should_continue()) index_.seal(Durability::Synced);
  } catch (const std::system_error& error) {
    log::warning("cannot record the index of {}: {}", uri_, error.what());
  }
}

Replica::Result Replica::pass(SourceReader& reader, ScanMode mode, std::vector<Selection> selections,
                              const std::stop_token& stop) {
  wanted_.selections = std::move(selections);
  Result result;
  ScanSummary summary = this->summary();
  try {
    if (!loaded_) {
      load();
    } else if (mode == ScanMode::Full) {
      for (auto& [path, entry] : entries_) forget_if_missing(path, entry);
    }
    if (budget_.was_lately_full()) drop([this](const std::string& path) { return !wanted_.holds(path); });
    if (is_poll(mode)) index_.verify(for_a_slice());
    catch_up_index(mode != ScanMode::Changes);
    find_assets();
    mounts_.begin_pass();
    // No event tells of the files that come back with a filesystem.
    if (std::erase_if(missing_mounts_, [this](const std::string& point) { return mounts_.has(point); }) > 0)
      mode = ScanMode::Full;
    const Listing& listing = reader.scan(mode, wanted_, stop);
    publish(listing.real_paths);
    progress_();
    result = {.searching = listing.searching, .next_scan = listing.next_scan};
    summary = {.problems = listing.problems,
               .exists = listing.exists,
               .has_other_files = listing.has_other_files,
               .synced_at_us = listing.problems.contains("") ? summary.synced_at_us : to_micros(now()),
               .real_paths = listing.real_paths,
               .stalled = std::move(summary.stalled)};
    drop_moved(listing);
    note_mounts(listing, mode);
    if (!listing.searching) drop_vanished(listing, summary);
    if (!missing_mounts_.empty()) {
      summary.problems.try_emplace("",
                                   fmt::format("a filesystem that holds logs of {} is no longer mounted on "
                                               "the agent; the board keeps what it has",
                                               quote(uri_)));
    }
    copy_all(reader, plan(listing, mode, summary), stop);
    if (find_assets()) result = {.searching = true, .next_scan = now()};
  } catch (const std::exception& error) {
    summary.problems[""] = error.what();  // the boards keep what they have
  }
  // A search goes on at once, beside the indexing of what it has found.
  if (!result.searching) index_.wait(stop);
  const bool is_fresh = !result.searching && !stop.stop_requested() && is_up_to_date(summary);
  summary.fresh_at_us = is_fresh ? summary.synced_at_us : summary_.fresh_at_us;
  {
    const std::lock_guard lock(mutex_);
    summary_ = std::move(summary);
  }
  if (now() - saved_at_ > kSaveInterval) {
    sync_copies(for_a_slice());
    save();
  }
  result.changed = changed_.exchange(false);
  return result;
}

bool Replica::is_up_to_date(const ScanSummary& summary) const {
  return !summary.problems.contains("") && summary.stalled.empty() && summary.oversized.empty() &&
         std::ranges::all_of(entries_, [](const auto& entry) { return entry.second.problem.empty(); });
}

void Replica::drop(const std::function<bool(const std::string&)>& is_over) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) {
    if (!is_over(entry.first)) return false;
    remove_file_and_empty_folders(root_, entry.first);
    std::ignore = budget_.reserve(key_, -entry.second.copy.bytes);
    index_.forget(entry.second.copy.id);
    changed_ = true;
    ++revision_;
    return true;
  });
}

void Replica::publish(const RealPaths& real_paths) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(summary_.real_paths, real_paths) != real_paths) ++revision_;
}

void Replica::drop_moved(const Listing& listing) {
  drop([&](const std::string& path) {
    const auto listed = listing.files.find(path);
    const std::optional<std::string>& known = entries_.at(path).real_path;
    return listed != listing.files.end() && known && *known != listed->second.real_path;
  });
}

std::string Replica::real_path_of(const std::string& path,
                                  const std::optional<std::string>& if_symlinked) const {
  return if_symlinked && !if_symlinked->empty() ? *if_symlinked : join_path(uri_, path);
}

void Replica::note_mounts(const Listing& listing, ScanMode mode) {
  if (!uri_.starts_with('/')) return;
  for (const auto& [path, listed] : listing.files) {
    const auto known = entries_.find(path);
    // A file that is only left over in the listing from before an unmount has not been seen just now.
    const bool is_seen = known == entries_.end() || (mode == ScanMode::Full && !listing.searching);
    if (is_seen && wanted_.holds(path)) mounts_.note_present(real_path_of(path, listed.real_path));
  }
}

void Replica::drop_vanished(const Listing& listing, ScanSummary& summary) {
  missing_mounts_.clear();
  summary.stalled.clear();
  drop([&](const std::string& path) {
    // What no board wants may not have been looked for.
    if (!wanted_.holds(path) || (listing.problems.empty() && listing.files.contains(path))) return false;
    // What could not be looked at may well be there still.
    for (std::string_view part = path;; part = folder_of(part)) {
      if (listing.problems.contains(std::string(part))) {
        summary.stalled.emplace(part);
        return false;
      }
      if (part.empty()) break;
    }
    if (listing.files.contains(path)) return false;
    const std::string point = mounts_.missing_for(real_path_of(path, entries_.at(path).real_path));
    if (!point.empty()) missing_mounts_.insert(point);
    return point.empty();
  });
}

void Replica::forget_if_missing(const std::string& path, Entry& entry) {
  if (entry.copy.id == 0 || access((root_ / path).c_str(), F_OK) == 0 || errno != ENOENT) return;
  std::ignore = budget_.reserve(key_, -entry.copy.bytes);
  index_.forget(entry.copy.id);
  const std::lock_guard lock(mutex_);
  entry.copy = {};
  ++revision_;
}

CompareScope Replica::scope_for(const Entry& entry, const FileVersion& listed, ScanMode mode) {
  const CompareScope scope = compare_scope(entry.copy.version, listed);
  if (!entry.problem.empty()) {
    const bool waits_for_poll = mode == ScanMode::Changes && entry.source_bytes == listed.size;
    return waits_for_poll ? CompareScope::None : std::max(scope, CompareScope::Ends);
  }
  // Reading from a store costs its owner money, so there only a hash is checked.
  if (scope != CompareScope::None || !entry.copy.is_unchecked || !is_poll(mode) || !uri_.starts_with('/'))
    return scope;
  if (now() < std::max(next_whole_check_, entry.copied_at + kStillBeforeCheck)) return scope;
  next_whole_check_ = std::max(next_whole_check_, now() - kStillBeforeCheck) +
                      (Duration(1s) * entry.copy.bytes / kCheckedBytesPerSecond);
  return CompareScope::Whole;
}

std::vector<Replica::Work> Replica::plan(const Listing& listing, ScanMode mode, ScanSummary& summary) {
  std::vector<Work> work;
  for (const auto& [path, listed] : listing.files) {
    const auto known = entries_.find(path);
    const CompareScope scope =
        known == entries_.end() ? CompareScope::Whole : scope_for(known->second, listed, mode);
    if (scope != CompareScope::None && wanted_.holds(path)) work.push_back({&path, &listed, nullptr, scope});
  }
  if (work.empty()) return work;
  WantedFiles fitting;
  for (const Selection& selection : wanted_.selections) {
    std::int64_t bytes = 0;
    for (const auto& [path, version] : listing.files) bytes += selection.holds(path) ? version.size : 0;
    // It would only push out all the others.
    (bytes > budget_.limit() ? summary.oversized : fitting.selections).push_back(selection);
  }
  summary.cache_bytes = budget_.limit();
  std::erase_if(work, [&fitting](const Work& item) { return !fitting.holds(*item.path); });
  const std::lock_guard lock(mutex_);
  for (Work& item : work) {
    item.entry = &entries_[*item.path];
    item.entry->source_bytes = item.listed->size;
    if (item.entry->copy.id == 0) item.entry->real_path = item.listed->real_path;
  }
  ++revision_;
  return work;
}

void Replica::copy_all(SourceReader& reader, const std::vector<Work>& work, const std::stop_token& stop) {
  if (work.empty()) return;
  std::atomic<std::size_t> next = 0;
  std::atomic<int> failures = 0;
  const auto work_off = [&](std::size_t worker) {
    const Path temp_file = folder_ / "drafts" / std::to_string(worker);
    for (std::size_t i = 0;
         (i = next++) < work.size() && failures < kMaxFailures && !stop.stop_requested();) {
      failures = copy_one(reader, work[i], temp_file, stop) ? 0 : failures + 1;
    }
  };
  std::vector<std::jthread> helpers;
  for (std::size_t worker = 1; worker < std::min(reader.parallel_reads(), work.size()); ++worker) {
    helpers.emplace_back(work_off, worker);
  }
  work_off(0);
}

void Replica::request_index(const std::string& path, const Copy& copy) {
  if (is_event_path(path)) index_.request(copy.id, root_ / path, copy.bytes, copy.corrupt_end > 0);
}

void Replica::catch_up_index(bool retries) {
  for (const auto& [path, entry] : entries_) {
    const Copy& copy = entry.copy;
    if (!index_.has_request(copy.id, copy.bytes) && (retries || index_.problem(copy.id).empty()) &&
        wanted_.holds(path))
      request_index(path, copy);
  }
}

bool Replica::copy_one(SourceReader& reader, const Work& work, const Path& temp_file,
                       const std::stop_token& stop) {
  forget_if_missing(*work.path, *work.entry);
  Copy copy = work.entry->copy;
  std::int64_t requested_bytes = copy.bytes;
  Time requested_at = now();
  const auto report = [&](std::optional<std::string> problem) {
    if (problem || copy.bytes - requested_bytes >= kIndexEveryBytes || now() - requested_at >= kIndexEvery) {
      request_index(*work.path, copy);
      requested_bytes = copy.bytes;
      requested_at = now();
    }
    const std::uint64_t replaced_id = work.entry->copy.id == copy.id ? 0 : work.entry->copy.id;
    // Boards go on showing the old file until the new one is indexed.
    if (replaced_id != 0) index_.wait(stop, copy.id);
    std::unique_lock lock(mutex_);
    if (copy.id != work.entry->copy.id || copy.bytes != work.entry->copy.bytes) changed_ = true;
    work.entry->copy = copy;
    work.entry->copied_at = now();
    if (copy.version.size >= 0) work.entry->real_path = copy.version.real_path;
    if (problem) work.entry->problem = std::move(*problem);
    ++revision_;
    lock.unlock();
    if (replaced_id != 0) index_.forget(replaced_id);
    progress_();
  };
  const std::int64_t allowed = std::max(work.listed->size, copy.bytes);
  if (!budget_.reserve(key_, allowed - copy.bytes)) {
    report(
        fmt::format("{} does not fit: running boards fill the agent's cache_size of {}, or their owner's "
                    "share of it; end some, or have that raised",
                    quote(uri_), format_size(budget_.limit())));
    return true;
  }
  std::string problem;
  bool is_general = false;
  try {
    update_copy({reader, *work.path, *work.listed, root_ / *work.path, temp_file,
                 [&] { report(std::nullopt); }, stop, work.scope},
                copy);
  } catch (const std::system_error& error) {
    is_general = error.code().value() == ENOSPC || error.code().value() == EDQUOT;
    problem =
        is_general
            ? fmt::format(
                  "the agent's disk is full, so {} is not up to date; free some space in its state_dir",
                  quote(uri_))
            : fmt::format("cannot copy {}: {}", quote(join_path(uri_, *work.path)), error.code().message());
    if (is_general) budget_.evict_one();
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    is_general =
        ours != nullptr && (ours->code() == Code::Unavailable || ours->code() == Code::Unauthenticated);
    problem = error.what();
  }
  std::ignore = budget_.reserve(key_, copy.bytes - allowed);
  report(problem);
  return !is_general;
}

bool Replica::find_assets() {
  std::map<std::string, std::pair<std::uint64_t, Strings>> found;
  std::set<std::string, std::less<>> assets;
  for (const auto& [path, entry] : entries_) {
    if (entry.copy.id == 0 || !is_projector_config(path)) continue;
    auto& [id, named] = found[path] = assets_[path];
    if (std::exchange(id, entry.copy.id) != entry.copy.id) {
      const auto length = std::min(static_cast<std::size_t>(entry.copy.bytes), kMaxProjectorConfigBytes);
      named = projector_assets(path, read_at(open_file(root_ / path, O_RDONLY), 0, length));
    }
    assets.insert(named.begin(), named.end());
  }
  assets_ = std::move(found);
  return std::exchange(wanted_.assets, assets) != assets;
}

std::vector<CachedFile> Replica::files(const Selection& selection) const {
  std::vector<CachedFile> files;
  const std::lock_guard lock(mutex_);
  for (const auto& [path, entry] : entries_) {
    if (!selection.holds(path)) continue;
    std::string problem = entry.problem;
    if (const std::string why = problem.empty() ? index_.problem(entry.copy.id) : ""; !why.empty())
      problem = fmt::format("cannot index {}: {}", quote(join_path(uri_, path)), why);
    const bool is_behind = !problem.empty();
    if (problem.empty() && (entry.copy.damaged || entry.copy.corrupt_end > 0))
      problem = damage_of(entry.copy, join_path(uri_, path));
    files.push_back({path, entry.copy.id, entry.copy.bytes, entry.source_bytes, std::move(problem),
                     entry.real_path, index_.find(entry.copy.id), is_behind});
  }
  return files;
}

ScanSummary Replica::summary() const {
  const std::lock_guard lock(mutex_);
  return summary_;
}

}  // namespace tbhub::agent
