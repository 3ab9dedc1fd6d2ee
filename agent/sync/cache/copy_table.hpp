#pragma once

#include <atomic>

#include "agent/index/index.hpp"
#include "agent/sync/cache/copier.hpp"
#include "agent/sync/cache/disk_budget.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// What a board needs to know about one of a replica's files.
struct CachedFile {
  /// The path is relative to the source.
  std::string path;
  /// See `Copy::id`.
  std::uint64_t id = 0;
  std::int64_t bytes = 0;
  std::int64_t source_bytes = 0;
  std::string problem;
  /// See `FileVersion::real_path`. A copy of unknown origin has none until it is compared with the source.
  std::optional<std::string> real_path;
  data::Indexed indexed;
  /// True if `problem` keeps the copy behind its source. Damage does not, because the source has it too.
  bool is_behind = false;
};

/// Keeps account of a replica's copies: their entries, their files, their index and their share of the disk.
/// Any thread may call `revision` and `files`. All other calls belong to the replica's pass.
class CopyTable {
 public:
  struct Entry {
    Copy copy;
    std::int64_t source_bytes = 0;
    std::string problem;
    std::optional<std::string> real_path;
    Time copied_at = now();
  };
  using Entries = std::map<std::string, Entry>;

  /// A file that a pass must copy or compare. The pointers lead into the pass's listing.
  struct Outdated {
    const std::string* path;
    const FileVersion* listed;
    CompareScope scope;
  };

  /// `key` names the replica's folder. `progress` is called, from any thread, when a copy or the index grows.
  CopyTable(std::string uri, std::string key, DiskBudget& budget, std::function<void()> progress);
  CopyTable(const CopyTable&) = delete;
  ~CopyTable();

  [[nodiscard]] const std::string& uri() const { return uri_; }
  [[nodiscard]] const Path& folder() const { return folder_; }
  /// Returns the folder that holds the copies under the source's own names.
  [[nodiscard]] const Path& root() const { return root_; }
  [[nodiscard]] Path temp_folder() const { return folder_ / "drafts"; }
  [[nodiscard]] data::Index& index() { return index_; }
  [[nodiscard]] DiskBudget& budget() { return budget_; }
  /// Reserves disk space for the copies, or gives some back. Returns false if there is no room.
  [[nodiscard]] bool reserve(std::int64_t bytes) { return budget_.reserve(key_, bytes); }

  /// The revision changes whenever the result of `files` would.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  void bump_revision() { ++revision_; }
  /// Returns the selected files in name order.
  [[nodiscard]] std::vector<CachedFile> files(const Selection& selection) const;
  /// Only the pass changes the entries, so the pass may read them without the mutex. While it copies on
  /// several threads, no entry is added or removed, and each thread reads only the entry that it works on.
  [[nodiscard]] const Entries& entries() const TBHUB_LOCKING(no_thread_safety_analysis) { return entries_; }
  /// Returns true if a copy has grown, been replaced or been removed since the last call.
  bool take_changed() { return changed_.exchange(false); }

  /// Reads what an earlier replica of the source left on disk.
  void load();
  /// Writes the manifest and the index's seal, if an entry has changed since the last call.
  void save();
  /// Syncs copies to disk for as long as `should_continue` returns true.
  void sync_to_disk(const std::function<bool()>& should_continue);

  /// Gives each file an entry, before any of them is copied.
  void prepare(const std::vector<Outdated>& files);
  /// Records how far a copy has come. An absent `problem` keeps the earlier one.
  void update(const std::string& path, const Copy& copy, std::optional<std::string> problem);
  void remove_if(const std::function<bool(const std::string& path, const Entry& entry)>& should_remove);
  /// Forgets a copy whose file is gone, because somebody may have emptied the cache by hand.
  void forget_if_missing(const std::string& path, const Entry& entry);
  void request_index(const std::string& path, const Copy& copy);
  void report_progress() const { progress_(); }

 private:
  std::string uri_;
  std::string key_;
  DiskBudget& budget_;
  std::function<void()> progress_;
  Path folder_;
  Path root_;
  std::atomic<bool> changed_ = false;
  std::atomic<std::uint64_t> revision_ = 0;
  std::uint64_t saved_revision_ = 0;

  mutable Mutex mutex_;
  Entries entries_ GUARDED_BY(mutex_);
  /// The index comes last, because it calls back until it is destroyed.
  data::Index index_;
};

}  // namespace tbhub::agent
