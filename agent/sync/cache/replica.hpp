#pragma once

#include <atomic>

#include "agent/index/index.hpp"
#include "agent/sync/cache/copier.hpp"
#include "agent/sync/cache/disk_budget.hpp"
#include "agent/sync/cache/mount_history.hpp"

namespace tbhub::agent {

struct CachedFile {
  /// Within the source.
  std::string path;
  /// As in `Copy`.
  std::uint64_t id = 0;
  std::int64_t bytes = 0;
  std::int64_t source_bytes = 0;
  std::string problem;
  /// As in `FileVersion`. Absent for a copy of unknown origin, until it has been compared with the source.
  std::optional<std::string> real_path;
  data::Indexed indexed;
  /// The problem keeps it from following its source, unlike damage, which the source has too.
  bool is_behind = false;
};

/// What the last look at a source found, apart from its files.
struct ScanSummary {
  std::map<std::string, std::string> problems;
  bool exists = true;
  bool has_other_files = false;
  std::int64_t synced_at_us = 0;
  /// Those that are larger than the whole cache, and so get nothing more.
  std::vector<Selection> oversized;
  std::int64_t cache_bytes = 0;
  RealPaths real_paths;
  /// Of the problems' paths, those under which copies are kept that can no longer be compared with the
  /// source.
  std::set<std::string> stalled;
  /// When every copy was last up to date, even in an earlier replica. Zero if that is not known.
  std::int64_t fresh_at_us = 0;
};

/// The agent's copy of one source's logs, with the source's own names, and its index. One thread makes
/// passes, and any may read the results. No call throws.
class Replica {
 public:
  /// `key` names its folder. `progress` is called, from any thread, whenever a pass gets somewhere.
  Replica(std::string uri, std::string key, DiskBudget& budget, std::function<void()> progress);
  Replica(const Replica&) = delete;
  ~Replica();

  struct Result {
    bool changed = false;
    bool searching = false;
    Time next_scan = Time::max();
  };
  /// Looks at the source once, and copies and indexes what is new of the selections.
  Result pass(SourceReader& reader, ScanMode mode, std::vector<Selection> selections,
              const std::stop_token& stop);

  /// Records what it holds, for the next replica of this source.
  void save();
  /// The same after the last pass. While `should_continue` holds it also syncs to disk, so that a reboot
  /// costs no reading.
  void close(const std::function<bool()>& should_continue);

  [[nodiscard]] const Path& root() const { return root_; }
  /// Changes whenever `files` would.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  /// In name order.
  [[nodiscard]] std::vector<CachedFile> files(const Selection& selection) const;
  [[nodiscard]] ScanSummary summary() const;

 private:
  struct Entry {
    Copy copy;
    std::int64_t source_bytes = 0;
    std::string problem;
    std::optional<std::string> real_path;
    Time copied_at = now();
  };
  struct Work {
    const std::string* path;
    const FileVersion* listed;
    Entry* entry;
    CompareScope scope;
  };

  void load();
  void drop(const std::function<bool(const std::string&)>& is_over);
  void drop_vanished(const Listing& listing, ScanSummary& summary);
  [[nodiscard]] std::string real_path_of(const std::string& path,
                                         const std::optional<std::string>& if_symlinked) const;
  [[nodiscard]] bool is_up_to_date(const ScanSummary& summary) const;
  void note_mounts(const Listing& listing, ScanMode mode);
  /// Boards hold links to a copy, so bytes from another place must never be appended to it.
  void drop_moved(const Listing& listing);
  void publish(const RealPaths& real_paths);
  CompareScope scope_for(const Entry& entry, const FileVersion& listed, ScanMode mode);
  std::vector<Work> plan(const Listing& listing, ScanMode mode, ScanSummary& summary);
  /// Somebody may have emptied the cache by hand.
  void forget_if_missing(const std::string& path, Entry& entry);
  void copy_all(SourceReader& reader, const std::vector<Work>& work, const std::stop_token& stop);
  /// False if other files would fail the same way.
  bool copy_one(SourceReader& reader, const Work& work, const Path& temp_file, const std::stop_token& stop);
  void request_index(const std::string& path, const Copy& copy);
  /// For the copies from before this replica, and those whose indexing has failed.
  void catch_up_index(bool retries);
  void sync_copies(const std::function<bool()>& should_continue);
  /// Returns whether they are others than before.
  bool find_assets();

  std::string uri_;
  std::string key_;
  DiskBudget& budget_;
  std::function<void()> progress_;
  Path folder_;
  Path root_;
  MountHistory mounts_{folder_ / "mounts"};
  /// The mount points that are away, and under which copies are kept.
  std::set<std::string> missing_mounts_;
  bool loaded_ = false;
  WantedFiles wanted_;
  /// By projector config: the copy that was read, and the files that it names.
  std::map<std::string, std::pair<std::uint64_t, Strings>> assets_;
  std::atomic<bool> changed_ = false;
  std::uint64_t saved_revision_ = 0;
  std::int64_t saved_fresh_at_us_ = 0;
  Time saved_at_ = now();
  Time next_whole_check_;

  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  ScanSummary summary_;
  std::atomic<std::uint64_t> revision_ = 0;
  /// Last, as it calls back until its end.
  data::Index index_;
};

}  // namespace tbhub::agent
