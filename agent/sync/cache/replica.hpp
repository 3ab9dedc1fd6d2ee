#pragma once

#include "agent/sync/cache/copy_table.hpp"
#include "agent/sync/cache/mount_history.hpp"

namespace tbhub::agent {

/// What the last scan of a source found, apart from its files.
struct ScanSummary {
  std::map<std::string, std::string> problems;
  bool exists = true;
  bool has_other_files = false;
  std::int64_t synced_at_us = 0;
  /// These selections are larger than the whole cache, so no more of them is copied.
  std::vector<Selection> oversized;
  std::int64_t cache_bytes = 0;
  RealPaths real_paths;
  /// Under these paths of `problems`, the replica keeps copies that it cannot compare with the source.
  std::set<std::string> stalled;
  /// When every copy was last up to date, even in an earlier replica, or zero if that is not known.
  std::int64_t fresh_at_us = 0;
};

/// The agent's copy of one source's logs, with their index. A pass scans the source, and decides which copies
/// to remove and which to update. One thread at a time runs passes, and any thread may read the results.
class Replica {
 public:
  /// `key` names the replica's folder. `progress` is called, from any thread, whenever a pass makes progress.
  Replica(std::string uri, std::string key, DiskBudget& budget, std::function<void()> progress)
      : table_(std::move(uri), std::move(key), budget, std::move(progress)) {}

  struct Result {
    bool changed = false;
    bool searching = false;
    Time next_scan = Time::max();
  };
  /// Scans the source once, and copies and indexes what is new in the selections. A failure becomes a problem
  /// in the summary.
  Result pass(SourceReader& reader, ScanMode mode, std::vector<Selection> selections,
              const std::stop_token& stop);

  /// Records what the replica holds, for the next replica of this source.
  void save();
  /// Saves after the last pass. While `should_continue` returns true it also syncs to disk, so that nothing
  /// must be read again after a reboot.
  void close(const std::function<bool()>& should_continue);

  [[nodiscard]] const Path& root() const { return table_.root(); }
  /// The revision changes whenever the result of `files`, or the summary's real paths, would.
  [[nodiscard]] std::uint64_t revision() const { return table_.revision(); }
  /// Returns the selected files in name order.
  [[nodiscard]] std::vector<CachedFile> files(const Selection& selection) const {
    return table_.files(selection);
  }
  [[nodiscard]] ScanSummary summary() const;

 private:
  using Entry = CopyTable::Entry;

  [[nodiscard]] bool is_local() const { return table_.uri().starts_with('/'); }
  [[nodiscard]] std::string real_path_of(const std::string& path,
                                         const std::optional<std::string>& if_symlinked) const;
  [[nodiscard]] bool is_up_to_date(const ScanSummary& summary) const;

  void load();
  /// Does the part of a pass that needs no source.
  void maintain(ScanMode mode);
  /// Has the copies indexed that an earlier replica left, and with `retries` those whose indexing has failed.
  void catch_up_index(bool retries);
  /// Adds the files that projector configs name to the wanted files. Returns true if those have changed.
  bool find_assets();
  void publish(const RealPaths& real_paths);
  /// Removes the copies whose path now leads to another real path. Boards hold hard links to a copy, so bytes
  /// from another place must never be appended to it.
  void remove_moved(const Listing& listing);
  void note_mounts(const Listing& listing, ScanMode mode);
  void remove_deleted(const Listing& listing, ScanSummary& summary);
  CompareScope scope_for(const Entry& entry, const FileVersion& listed, ScanMode mode);
  std::vector<CopyTable::Outdated> plan(const Listing& listing, ScanMode mode, ScanSummary& summary);

  mutable Mutex mutex_;
  ScanSummary summary_ GUARDED_BY(mutex_);

  // Only the thread that runs a pass uses the members below, apart from the table's `revision` and `files`.
  CopyTable table_;
  bool is_loaded_ = false;
  MountHistory mounts_{table_.folder() / "mounts"};
  /// The replica keeps copies from under these mount points, which are not mounted now.
  std::set<std::string> missing_mounts_;
  WantedFiles wanted_;
  /// For each projector config, the ID of the copy that was read, and the files that it names.
  std::map<std::string, std::pair<std::uint64_t, Strings>> assets_;
  std::int64_t fresh_at_us_ = 0;
  std::int64_t saved_fresh_at_us_ = 0;
  Time saved_at_ = now();
  Time next_whole_check_;
};

}  // namespace tbhub::agent
