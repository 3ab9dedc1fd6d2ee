#pragma once

#include "common/base/files.hpp"

namespace tbhub::agent::kubernetes {

/// A board's folder on the claim that keeps its cache from one pod to the next. Each pod also has a folder of
/// its own in there, for its tree.
class KeptCache {
 public:
  /// Takes the board's cache, and deletes what earlier pods have left. If an earlier pod still runs, this one
  /// gets a cache that ends with it.
  KeptCache(const Path& board_folder, const std::string& allocation_id);

  [[nodiscard]] const Path& cache() const { return cache_; }

 private:
  Fd own_lock_;
  Fd cache_lock_;
  Path cache_;
};

/// Returns a pod's own folder within its board's.
Path pod_folder_in(const Path& board_folder, const std::string& allocation_id);

/// Makes the folders that a pod mounts, and deletes a few of boards that have not run for long.
void prepare_kept_cache(const Path& board_folder, const std::string& allocation_id);

}  // namespace tbhub::agent::kubernetes
