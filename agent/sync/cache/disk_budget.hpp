#pragma once

#include <atomic>
#include <map>

#include "common/base/files.hpp"
#include "common/base/mutex.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent {

/// Keeps the replicas' folders within a total size, by evicting the unused ones that were used least
/// recently. Any thread may call it.
class DiskBudget {
 public:
  /// Counts the folders that are already under `root`.
  DiskBudget(Path root, std::int64_t limit);

  [[nodiscard]] std::int64_t limit() const { return limit_; }

  /// Returns the replica's folder, which is safe from eviction until `close`.
  Path open(const std::string& key);
  void close(const std::string& key);
  /// Counts a replica against a user. A user whose open replicas take half of the space gets none of its last
  /// tenth.
  void set_owner(const std::string& key, int owner_id);
  /// Makes room for more bytes, or gives some back. Returns false if the open replicas leave no room.
  [[nodiscard]] bool reserve(const std::string& key, std::int64_t bytes);
  /// Returns true if a reservation has failed lately. Replicas then drop the files that no board wants.
  [[nodiscard]] bool was_lately_full() const { return now() < full_until_.load(); }
  /// Records what a replica really holds.
  void set_usage(const std::string& key, std::int64_t bytes);
  /// Evicts a replica because the disk has filled up before the limit. Returns false if all are in use.
  bool evict_one();

 private:
  struct Entry {
    std::int64_t bytes = 0;
    std::filesystem::file_time_type used_at;
    bool in_use = false;
    int owner_id = 0;
  };

  [[nodiscard]] bool is_past_share(int owner_id, std::int64_t bytes) const REQUIRES(mutex_);
  /// Moves the least recently used folder aside, and returns where, or nothing if all are in use. The caller
  /// deletes the folder without the mutex.
  std::optional<Path> set_aside_oldest() REQUIRES(mutex_);

  Path root_;
  std::int64_t limit_;
  std::atomic<Time> full_until_;
  Mutex mutex_;
  std::map<std::string, Entry> entries_ GUARDED_BY(mutex_);
  std::int64_t used_ GUARDED_BY(mutex_) = 0;
};

}  // namespace tbhub::agent
