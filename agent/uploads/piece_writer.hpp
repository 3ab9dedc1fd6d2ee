#pragma once

#include <array>

#include "agent/sync/stores/bucket.hpp"
#include "common/base/worker_pool.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

/// Writes the pieces of uploads to their storage, as the master orders. No call blocks.
class PieceWriter {
 public:
  struct Context {
    Path state_dir;
    std::shared_ptr<SharedRclone> rclone;
    std::function<void(const protocol::AgentMessage&)> send;
    /// Blocks, and returns the batch's pieces as the client packed them.
    std::function<std::string(const std::string& batch_id, const std::stop_token& stop)> fetch_batch;
  };

  explicit PieceWriter(Context context) : context_(std::move(context)) {}
  PieceWriter(const PieceWriter&) = delete;
  ~PieceWriter() { drop_orders(); }

  void handle(protocol::StorePieces order);
  /// Call this when the link is lost. An old order must not undo what the next leader has had written.
  void drop_orders();

 private:
  std::vector<protocol::PieceResult> write_batch(const protocol::StorePieces& order,
                                                 const std::stop_token& stop);
  protocol::PieceResult write(const protocol::StorePieces& order, const protocol::Piece& piece,
                              std::string_view packed, const std::stop_token& stop);

  Context context_;
  Mutex mutex_;
  std::stop_source link_ GUARDED_BY(mutex_);
  /// Batches come one at a time, and rclone should not start again for each.
  std::shared_ptr<Rclone> kept_rclone_ GUARDED_BY(mutex_);
  /// A file's path picks one of these, so that two orders never write it at once.
  std::array<Mutex, 1024> file_mutexes_;
  WorkerPool pieces_{16, 8 * protocol::kMaxBatchPieces};
  WorkerPool batches_{8, 64};
};

}  // namespace tbhub::agent
