#pragma once

#include <set>

#include "master/cluster/refresher.hpp"
#include "master/uploads/upload_table.hpp"

namespace tbhub::master {

/// Changes the storage of uploads through an agent, and keeps the database's record of it. A batch is
/// recorded as begun, then written, and then recorded as done, so the record never says more than the storage
/// holds. Calls block.
class UploadStorage {
 public:
  UploadStorage(ConnectionPool& database, Links& links, Refresher& refresher, const Directory& directory,
                const LivePolicy& policy)
      : table_(database), links_(links), refresher_(refresher), directory_(directory), policy_(policy) {}

  struct Written {
    /// The file as it is now.
    StoredFile file;
    /// False if the piece did not continue the file, or was refused.
    bool is_stored = false;
    std::string refusal;
  };
  /// `state` is the one that the upload must be in. Throws a transient error if the batch should be sent
  /// again.
  std::vector<Written> write(const Board& board, const Batch& batch, UploadState state);
  /// The upload takes no batch from then on, even if the call fails.
  void delete_files(const Board& board);

  /// Hands out a batch's bytes once, to the agent that is to write them. Never blocks.
  std::string take_batch(const std::string& agent_id, const std::string& batch_id);

 private:
  /// Waits until no other call has any of these paths of the upload. An empty path stands for all.
  std::shared_ptr<void> lock_paths(const std::string& upload_id, const Strings& paths);
  /// One agent writes for as long as it can, so that a retry waits there for the attempt before it.
  std::string find_writer(const std::string& root);
  std::vector<protocol::PieceResult> have_written(const std::string& agent_id, protocol::StorePieces order,
                                                  std::string bytes);

  UploadTable table_;
  Links& links_;
  Refresher& refresher_;
  const Directory& directory_;
  const LivePolicy& policy_;
  Mutex mutex_;
  Condition unlocked_;
  /// By upload.
  std::map<std::string, std::set<std::string>> locked_paths_ GUARDED_BY(mutex_);
  struct Writer {
    std::string agent_id;
    std::string root;
    /// After this time, the agent is asked again whether it has the storage.
    Time trusted_until;
  } writer_ GUARDED_BY(mutex_);
  /// By the agent's ID and the batch's.
  std::map<std::pair<std::string, std::string>, std::string> waiting_batches_ GUARDED_BY(mutex_);
};

/// Returns the storage of uploads, or throws if there is none.
const std::string& upload_root(const Policy& policy);

}  // namespace tbhub::master
