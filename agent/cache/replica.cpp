#include "agent/cache/replica.hpp"

#include <fcntl.h>

#include <thread>

#include <unistd.h>
#include "agent/cache/manifest.hpp"
#include "agent/paths/deletion.hpp"
#include "agent/sources/plugin_files.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

constexpr std::size_t kMaxProjectorConfigBytes = 4 * kMiB;
constexpr Duration kSaveInterval = 60s;
/// After this many failures in a row, the rest of a pass waits for the next.
constexpr int kMaxFailures = 32;

std::string damage_of(const Copy& copy, const std::string& uri) {
  if (copy.damaged)
    return fmt::format("{} is damaged at byte {}; the events before that are shown", quote(uri), copy.bytes);
  if (copy.flaw_end == 0) return "";
  return fmt::format("{} is damaged at byte {}; one event there may be wrong", quote(uri), copy.flaw_begin);
}

}  // namespace

Replica::Replica(std::string uri, std::string key, Space& space, std::function<void()> progress)
    : uri_(std::move(uri)),
      key_(std::move(key)),
      space_(space),
      progress_(std::move(progress)),
      folder_(space_.open(key_)),
      root_(files_of(folder_)) {}

Replica::~Replica() { space_.close(key_); }

void Replica::load() {
  std::filesystem::remove_all(folder_ / "drafts");
  Copies copies = load_manifest(folder_);
  std::int64_t bytes = 0;
  const std::lock_guard lock(mutex_);
  for (auto& [path, copy] : copies) {
    bytes += copy.bytes;
    entries_[path] = {.copy = copy, .source_bytes = copy.bytes};
    if (copy.version.size >= 0 || !uri_.starts_with('/')) entries_[path].real_path = copy.version.real_path;
  }
  space_.settle(key_, bytes);
  loaded_ = true;
  saved_revision_ = ++revision_;
}

void Replica::save() {
  if (!loaded_ || std::exchange(saved_revision_, revision_) == revision_) return;
  saved_at_ = now();
  try {
    Copies copies;
    for (const auto& [path, entry] : entries_) {
      if (entry.copy.id != 0) copies.emplace_back(path, entry.copy);
    }
    if (exists(folder_)) save_manifest(folder_, copies);
  } catch (const std::exception& error) {
    log::warning("cannot record what is cached of {}: {}", uri_, error.what());
  }
}

Replica::Result Replica::pass(SourceReader& reader, Effort effort, std::vector<Selection> selections,
                              const std::stop_token& stop) {
  wish_.selections = std::move(selections);
  Result result;
  Survey survey = this->survey();
  try {
    if (!loaded_) {
      load();
    } else if (effort == Effort::Thorough) {
      for (auto& [path, entry] : entries_) forget_if_missing(path, entry);
    }
    if (space_.is_crowded()) drop([this](const std::string& path) { return !wish_.holds(path); });
    find_assets();
    const Listing& listing = reader.look(effort, wish_, stop);
    publish(listing.real_paths);
    progress_();
    result = {.searching = listing.searching, .look_again = listing.look_again};
    survey = {listing.problems, listing.exists, listing.has_other_files,
              listing.problems.contains("") ? survey.synced_at_us : to_micros(now())};
    survey.real_paths = listing.real_paths;
    drop_moved(listing);
    if (!listing.searching) drop_vanished(listing);
    copy_all(reader, plan(listing, effort != Effort::News, survey), stop);
    if (find_assets()) result = {.searching = true, .look_again = now()};
  } catch (const std::exception& error) {
    survey.problems[""] = error.what();  // the boards keep what they have
  }
  if (now() - saved_at_ > kSaveInterval) save();
  result.changed = changed_.exchange(false);
  const std::lock_guard lock(mutex_);
  survey_ = std::move(survey);
  return result;
}

void Replica::drop(const std::function<bool(const std::string&)>& is_over) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) {
    if (!is_over(entry.first)) return false;
    remove_file_and_empty_folders(root_, entry.first);
    std::ignore = space_.claim(key_, -entry.second.copy.bytes);
    changed_ = true;
    ++revision_;
    return true;
  });
}

void Replica::publish(const RealPaths& real_paths) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(survey_.real_paths, real_paths) != real_paths) ++revision_;
}

void Replica::drop_moved(const Listing& listing) {
  drop([&](const std::string& path) {
    const auto listed = listing.files.find(path);
    const std::optional<std::string>& known = entries_.at(path).real_path;
    return listed != listing.files.end() && known && *known != listed->second.real_path;
  });
}

void Replica::drop_vanished(const Listing& listing) {
  drop([&](const std::string& path) {
    // What no board wants may not have been looked for.
    if (listing.files.contains(path) || !wish_.holds(path)) return false;
    // What could not be looked at may well be there still.
    for (std::string_view part = path;; part = folder_of(part)) {
      if (listing.problems.contains(std::string(part))) return false;
      if (part.empty()) return true;
    }
  });
}

void Replica::forget_if_missing(const std::string& path, Entry& entry) {
  if (entry.copy.id == 0 || access((root_ / path).c_str(), F_OK) == 0 || errno != ENOENT) return;
  std::ignore = space_.claim(key_, -entry.copy.bytes);
  const std::lock_guard lock(mutex_);
  entry.copy = {};
  ++revision_;
}

std::vector<Replica::Work> Replica::plan(const Listing& listing, bool retries, Survey& survey) {
  std::vector<Work> work;
  for (const auto& [path, listed] : listing.files) {
    const auto known = entries_.find(path);
    if (known != entries_.end()) {
      const Entry& entry = known->second;
      if (doubt_between(entry.copy.version, listed) == Doubt::None && entry.problem.empty()) continue;
      if (!retries && !entry.problem.empty() && entry.source_bytes == listed.size) continue;
    }
    if (wish_.holds(path)) work.push_back({&path, &listed, nullptr});
  }
  if (work.empty()) return work;
  Wish fitting;
  for (const Selection& selection : wish_.selections) {
    std::int64_t bytes = 0;
    for (const auto& [path, version] : listing.files) bytes += selection.holds(path) ? version.size : 0;
    // It would only push out all the others.
    (bytes > space_.limit() ? survey.oversized : fitting.selections).push_back(selection);
  }
  survey.cache_bytes = space_.limit();
  std::erase_if(work, [&fitting](const Work& item) { return !fitting.holds(*item.path); });
  const std::lock_guard lock(mutex_);
  for (Work& item : work) {
    item.entry = &entries_[*item.path];
    item.entry->source_bytes = item.listed->size;
    item.entry->busy = true;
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
    const Path draft = folder_ / "drafts" / std::to_string(worker);
    for (std::size_t i = 0;
         (i = next++) < work.size() && failures < kMaxFailures && !stop.stop_requested();) {
      failures = copy_one(reader, work[i], draft, stop) ? 0 : failures + 1;
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (std::size_t worker = 1; worker < std::min(reader.parallel_reads(), work.size()); ++worker) {
      helpers.emplace_back(work_off, worker);
    }
    work_off(0);
  }
  const std::lock_guard lock(mutex_);
  for (const Work& item : work) item.entry->busy = false;
  ++revision_;
}

bool Replica::copy_one(SourceReader& reader, const Work& work, const Path& draft,
                       const std::stop_token& stop) {
  forget_if_missing(*work.path, *work.entry);
  Copy copy = work.entry->copy;
  const auto report = [&](std::optional<std::string> problem) {
    std::unique_lock lock(mutex_);
    if (copy.id != work.entry->copy.id || copy.bytes != work.entry->copy.bytes) changed_ = true;
    work.entry->copy = copy;
    if (copy.version.size >= 0) work.entry->real_path = copy.version.real_path;
    work.entry->busy = !problem;
    if (problem) work.entry->problem = std::move(*problem);
    ++revision_;
    lock.unlock();
    progress_();
  };
  const std::int64_t allowed = std::max(work.listed->size, copy.bytes);
  if (!space_.claim(key_, allowed - copy.bytes)) {
    report(fmt::format(
        "{} does not fit: running boards fill the agent's cache_size of {}; end some, or have that raised",
        quote(uri_), format_size(space_.limit())));
    return true;
  }
  std::string problem;
  bool is_general = false;
  try {
    update_copy(
        {reader, *work.path, *work.listed, root_ / *work.path, draft, [&] { report(std::nullopt); }, stop},
        copy);
  } catch (const std::system_error& error) {
    is_general = error.code().value() == ENOSPC || error.code().value() == EDQUOT;
    problem =
        is_general
            ? fmt::format(
                  "the agent's disk is full, so {} is not up to date; free some space in its state_dir",
                  quote(uri_))
            : fmt::format("cannot copy {}: {}", quote(join_path(uri_, *work.path)), error.code().message());
    if (is_general) space_.evict_one();
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    is_general =
        ours != nullptr && (ours->code() == Code::Unavailable || ours->code() == Code::Unauthenticated);
    problem = error.what();
  }
  std::ignore = space_.claim(key_, copy.bytes - allowed);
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
  return std::exchange(wish_.assets, assets) != assets;
}

std::vector<CachedFile> Replica::files(const Selection& selection) const {
  std::vector<CachedFile> files;
  const std::lock_guard lock(mutex_);
  for (const auto& [path, entry] : entries_) {
    if (!selection.holds(path)) continue;
    const bool is_damaged = entry.problem.empty() && (entry.copy.damaged || entry.copy.flaw_end > 0);
    files.push_back({path, entry.copy.id, entry.copy.bytes, entry.source_bytes, entry.busy,
                     is_damaged ? damage_of(entry.copy, join_path(uri_, path)) : entry.problem,
                     entry.real_path});
  }
  return files;
}

Survey Replica::survey() const {
  const std::lock_guard lock(mutex_);
  return survey_;
}

}  // namespace tbhub::agent
