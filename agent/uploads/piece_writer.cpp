#include "agent/uploads/piece_writer.hpp"

#include <latch>

#include "agent/uploads/storage.hpp"
#include "common/base/gzip.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

protocol::PieceResult result_of_failure(const std::exception& error) {
  using enum protocol::PieceResult::Outcome;
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  if (system != nullptr && (system->code().value() == ENOSPC || system->code().value() == EDQUOT))
    return {
        Refused,
        "the disk that holds uploads is full; what was uploaded before is kept, so ask an admin for room"};
  return {is_transient(error) ? Interrupted : Refused, error.what()};
}

}  // namespace

void PieceWriter::handle(protocol::StorePieces order) {
  const Lock lock(mutex_);
  const std::int64_t request_id = order.request_id;
  const std::string upload = order.folder;
  const auto work = [this, taken = std::move(order), stop = link_.get_token()] {
    protocol::Answer answer{taken.request_id};
    try {
      answer.pieces = write_batch(taken, stop);
    } catch (const std::exception& error) {
      answer.pieces.assign(taken.pieces.size(), {.message = error.what()});
    }
    // The next leader numbers its requests afresh.
    if (!stop.stop_requested()) context_.send(answer);
  };
  if (!batches_.submit({upload}, work)) context_.send(protocol::Answer{request_id});
}

void PieceWriter::drop_orders() {
  Lock lock(mutex_);
  const std::stop_source lost = std::exchange(link_, {});
  lock.unlock();
  lost.request_stop();
}

std::vector<protocol::PieceResult> PieceWriter::write_batch(const protocol::StorePieces& order,
                                                            const std::stop_token& stop) {
  const std::string batch = context_.fetch_batch(order.batch_id, stop);
  if (!order.root.starts_with('/')) {
    std::shared_ptr<Rclone> rclone = context_.rclone->get();
    const Lock lock(mutex_);
    kept_rclone_ = std::move(rclone);
  }
  std::vector<protocol::PieceResult> results(order.pieces.size());
  std::latch done(std::ssize(results));
  std::string_view rest = batch;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::string_view packed = rest.substr(0, static_cast<std::size_t>(order.pieces[i].packed_size));
    rest.remove_prefix(packed.size());
    const auto work = [&, i, packed] {
      try {
        results[i] = write(order, order.pieces[i], packed, stop);
      } catch (const std::exception& error) {
        results[i] = result_of_failure(error);
      }
      done.count_down();
    };
    if (!pieces_.submit({order.folder}, work)) work();
  }
  done.wait();
  return results;
}

protocol::PieceResult PieceWriter::write(const protocol::StorePieces& order, const protocol::Piece& piece,
                                         std::string_view packed, const std::stop_token& stop) {
  const std::string bytes = gunzip(packed, static_cast<std::size_t>(piece.size));
  const Lock lock(
      file_mutexes_.at(std::hash<std::string>()(order.folder + piece.path) % file_mutexes_.size()));
  if (stop.stop_requested()) return {};
  protocol::PieceResult result;
  if (order.root.starts_with('/')) {
    result = store_in_folder(order.root, order.folder, piece, bytes);
  } else {
    Bucket bucket(context_.rclone, order.store, join_path(order.root, order.folder));
    result = store_in_bucket(bucket, piece, bytes, context_.state_dir, stop);
  }
  result.crc32 = crc32_after(piece.crc32, bytes);
  return result;
}

}  // namespace tbhub::agent
