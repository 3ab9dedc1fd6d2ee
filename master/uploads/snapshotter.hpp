#pragma once

#include "common/base/worker_pool.hpp"
#include "master/core/control/control.hpp"
#include "master/uploads/upload_storage.hpp"

namespace tbhub::master {

/// Fills snapshots in the background. It fetches what a board shows from that board's gateway, and stores it
/// as a client's batches are stored. A copy ends with its master, and the snapshot then stays incomplete.
class Snapshotter {
 public:
  Snapshotter(Control& control, ConnectionPool& database, UploadStorage& storage, const LivePolicy& policy)
      : control_(control), table_(database), storage_(storage), policy_(policy) {}

  struct Progress {
    /// The size of the whole snapshot, or zero until the board has read its logs.
    std::int64_t total_bytes = 0;
    /// Why the copy has failed, if it has.
    std::string failure;
    /// Says so if the board could not read all of its sources.
    std::string warning;
  };
  /// `snapshot` is the new board. Never blocks.
  void begin(const std::string& source_id, const BoardPtr& snapshot, const std::string& by);
  /// Returns nothing if this master has not made the snapshot.
  [[nodiscard]] std::optional<Progress> progress_of(const std::string& id) const;
  void forget(const std::string& id);
  void stop();

 private:
  void copy(const std::string& source_id, const Board& snapshot);
  BoardPtr await_running(const std::string& id);
  std::vector<UploadStorage::Written> write_patiently(const Board& snapshot, const Batch& batch);
  void store(const Board& snapshot, Batch& batch, std::map<std::string, std::uint32_t>& checksums);
  void note(const std::string& id, const std::function<void(Progress&)>& change);

  Control& control_;
  UploadTable table_;
  UploadStorage& storage_;
  const LivePolicy& policy_;
  std::stop_source stop_;
  mutable Mutex mutex_;
  std::map<std::string, Progress> progress_ GUARDED_BY(mutex_);
  WorkerPool workers_{4, 64, 2};
};

/// Restarts the board if it is live. Its next answers then wait for all that has been stored, and never come
/// from a part.
void reread_upload(Control& control, const std::string& board_id, const std::string& by);

}  // namespace tbhub::master
