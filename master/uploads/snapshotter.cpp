#include "master/uploads/snapshotter.hpp"

#include <deque>
#include <nlohmann/json.hpp>

#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/events/log_files.hpp"
#include "common/http/url.hpp"
#include "common/protocol/link.hpp"
#include "master/cluster/gateway_client.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kSourceStartTimeout = 10min;
constexpr Duration kSourceCheckInterval = 50ms;
/// A data server gives up on a request before this, while it is still indexing.
constexpr Duration kSourceRequestTimeout = 15min;
constexpr Duration kSnapshotRetryTimeout = 2min;

struct SnapshotSource {
  GatewayClient gateway;
  std::stop_token stop;

  [[nodiscard]] std::string get(std::string_view kind, std::string target) const {
    return gateway.get(kind, std::move(target), {kSourceRequestTimeout, stop});
  }

  /// Waits until the board has read all of its logs, and returns whether a source has failed.
  [[nodiscard]] bool await_logs() const {
    return parse_json(get("true", "/runs?limit=1&column=run")).at("isStale");
  }

  [[nodiscard]] std::string read(const Json& file, const protocol::Piece& piece) const {
    return get(protocol::kTreeRequest,
               fmt::format("/?path={}&version={}&offset={}&size={}", http::percent_encode(piece.path),
                           file.at("version").get<std::string>(), piece.offset, piece.size));
  }
};

}  // namespace

void reread_upload(Control& control, const std::string& board_id, const std::string& by) {
  const BoardPtr board = control.directory().board(board_id);
  if (!board || !board->current().holds_slot() || board->exit_reason != ExitReason::None) return;
  try {
    control.call(event::Restart{board_id, by});
  } catch (const Error& error) {
    // The board then catches up by polling.
    if (error.code() != Code::ResourceExhausted) throw;
  }
}

void Snapshotter::begin(const std::string& source_id, const BoardPtr& snapshot, const std::string& by) {
  const auto fail = [this, id = snapshot->id](const std::string& why) {
    note(id, [&why](Progress& progress) { progress.failure = why; });
  };
  Lock lock(mutex_);
  progress_[snapshot->id];
  lock.unlock();
  const auto work = [=, this] {
    try {
      copy(source_id, *snapshot);
      reread_upload(control_, snapshot->id, by);
      event::SetSources whole{snapshot->id, by, snapshot->fingerprint, snapshot->sources};
      whole.sources.front().is_incomplete = false;
      control_.call(whole);
      table_.set_state(snapshot->id, UploadState::Frozen);
    } catch (const std::exception& error) {
      log::warning("the snapshot {} has failed: {}", snapshot->id, error.what());
      fail(error.what());
    }
  };
  if (!workers_.submit({std::to_string(snapshot->owner_id)}, work))
    fail("too many snapshots are being taken");
}

std::optional<Snapshotter::Progress> Snapshotter::progress_of(const std::string& id) const {
  const Lock lock(mutex_);
  const auto found = progress_.find(id);
  return found == progress_.end() ? std::nullopt : std::optional(found->second);
}

void Snapshotter::note(const std::string& id, const std::function<void(Progress&)>& change) {
  const Lock lock(mutex_);
  if (const auto found = progress_.find(id); found != progress_.end()) change(found->second);
}

void Snapshotter::forget(const std::string& id) {
  const Lock lock(mutex_);
  progress_.erase(id);
}

void Snapshotter::stop() {
  stop_.request_stop();
  workers_.stop();
}

BoardPtr Snapshotter::await_running(const std::string& id) {
  const Time began = now();
  for (bool has_woken = false;
       now() - began < kSourceStartTimeout && pause(stop_.get_token(), kSourceCheckInterval);) {
    BoardPtr board = control_.directory().board(id);
    if (!board) throw Error(Code::NotFound, "the board has been deleted");
    if (board->gateway) return board;
    if (board->exit_reason == ExitReason::None) continue;
    if (!policy_->is_asleep(*board) || std::exchange(has_woken, true)) {
      throw Error(Code::FailedPrecondition, "the board does not run: {}",
                  board->wake_refusal ? board->wake_refusal->what() : first_line(board->exit_message));
    }
    control_.call(event::Wake{id});
  }
  throw Error(Code::Unavailable, "the board has not started; `tbhub list` says why");
}

std::vector<UploadStorage::Written> Snapshotter::write_patiently(const Board& snapshot, const Batch& batch) {
  for (const Time deadline = now() + kSnapshotRetryTimeout;;) {
    try {
      return storage_.write(snapshot, batch, UploadState::Copying);
    } catch (const Error& error) {
      if (!is_transient(error) || now() > deadline || !pause(stop_.get_token(), 1s)) throw;
    }
  }
}

void Snapshotter::store(const Board& snapshot, Batch& batch,
                        std::map<std::string, std::uint32_t>& checksums) {
  checksums.clear();
  const Batch sent = std::exchange(batch, {});
  for (std::size_t i = 0; const UploadStorage::Written& written : write_patiently(snapshot, sent)) {
    const StoredFile& file = written.file;
    // An earlier attempt may have stored the piece.
    if (std::max(file.size, file.partial_size) != sent[i++].end()) {
      throw Error(Code::Unavailable, "{} could not be stored: {}", quote(file.path),
                  written.refusal.empty() ? "the storage has lost its beginning" : written.refusal);
    }
    checksums[file.path] = file.partial_size > 0 ? file.partial_crc32 : file.crc32;
  }
}

void Snapshotter::copy(const std::string& source_id, const Board& snapshot) {
  const SnapshotSource source{GatewayClient::of(*await_running(source_id)), stop_.get_token()};
  const bool is_stale = source.await_logs();
  const Json files = parse_json(source.get(protocol::kTreeRequest, "/"));
  if (files.empty())
    throw Error(Code::FailedPrecondition, "the board shows no logs; `tbhub sources` says why");
  std::int64_t total = 0;
  for (const Json& file : files) total += file.at("size").get<std::int64_t>();
  require_upload_quota(snapshot, table_.bytes_of_user(snapshot.owner_id), total,
                       policy_->uploads.quota_per_user);
  note(snapshot.id, [&](Progress& progress) {
    progress.total_bytes = total;
    if (is_stale)
      progress.warning =
          "the board could not read all of its sources, so the snapshot has only what it still showed";
  });

  Batch batch;
  std::deque<std::string> packed;
  std::int64_t batch_bytes = 0;
  std::map<std::string, std::uint32_t> checksums;
  for (const Json& file : files) {
    const std::string path = file.at("path");
    const std::int64_t size = file.at("size");
    // Reported metrics must stay one file, and a store holds a growing file in parts.
    const bool is_whole = !events::is_event_path(path) || name_of(path) == events::kReportsFile;
    if (const std::string_view problem = protocol::upload_path_problem(path); !problem.empty())
      throw Error(Code::FailedPrecondition, "{} cannot be kept, as {}; exclude its run", quote(path),
                  problem);
    if (is_whole && size > protocol::kMaxWholeFileBytes) {
      throw Error(Code::FailedPrecondition, "{} is over {}; exclude its run", quote(path),
                  format_size(protocol::kMaxWholeFileBytes));
    }
    for (std::int64_t offset = 0; offset < size; offset += protocol::kMaxBatchBytes) {
      const std::int64_t length = std::min(size - offset, protocol::kMaxBatchBytes);
      if (batch_bytes + length > protocol::kMaxBatchBytes || batch.size() == protocol::kMaxBatchPieces) {
        store(snapshot, batch, checksums);
        packed.clear();
        batch_bytes = 0;
      }
      SentPiece& piece = batch.emplace_back(SentPiece{{.path = path,
                                                       .offset = offset,
                                                       .size = length,
                                                       .crc32 = offset == 0 ? 0 : checksums.at(path),
                                                       .total = is_whole ? size : 0}});
      piece.packed = packed.emplace_back(source.read(file, piece));
      piece.packed_size = std::ssize(piece.packed);
      batch_bytes += length;
    }
  }
  store(snapshot, batch, checksums);
}

}  // namespace tbhub::master
