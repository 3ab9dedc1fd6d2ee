#include "cli/uploads/sender.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "common/base/gzip.hpp"
#include "common/base/thread.hpp"

namespace tbhub::cli {
namespace {

/// While one batch is being packed, others travel and are stored.
constexpr std::int64_t kBatchesAtOnce = 3;
/// This is longer than the master waits for its agent.
constexpr Duration kBatchAnswerTimeout = 15min;
constexpr int kMaxConflicts = 8;
/// A few refused files must not hold the others back, but a full disk refuses all.
constexpr std::size_t kMaxRefusals = 16;

}  // namespace

Sender::Sender(Setup setup, const std::stop_token& stop) : setup_(std::move(setup)) {
  const Client client(setup_.client);
  std::string after;
  for (bool has_more = true; has_more;) {
    const Json page = client.get(
        fmt::format("/uploads/{}/files?after={}", setup_.upload_id, http::percent_encode(after)), stop);
    for (const Json& file : page.at("files")) files_[after = file.at("path")].set_stored(file);
    has_more = page.at("hasMore");
  }
}

void Sender::forgive_all() {
  for (auto& [path, file] : files_) file.forgive();
}

std::int64_t Sender::sent_bytes() const {
  const Lock lock(mutex_);
  return sent_bytes_;
}

void Sender::send(const LocalLogs::Files& files, const std::stop_token& stop) {
  Lock lock(mutex_);
  queue_.clear();
  refusals_.clear();
  done_ = total_ = 0;
  for (const auto& [path, stamp] : files) {
    SentFile& file = files_[path];
    if (file.has_handled(stamp)) continue;
    total_ += file.unsent_bytes(stamp);
    queue_.push_back({&path, stamp, &file});
  }
  if (queue_.empty()) return;
  const std::int64_t batches = std::max(total_ / protocol::kMaxBatchBytes,
                                        static_cast<std::int64_t>(queue_.size() / protocol::kMaxBatchPieces));
  lock.unlock();
  std::vector<std::jthread> helpers;
  while (std::ssize(helpers) < std::min(batches, kBatchesAtOnce - 1))
    helpers.push_back(
        start_thread("an upload's batches", [&](const std::stop_token& /*own*/) { send_until_done(stop); }));
  send_until_done(stop);
  helpers.clear();
  lock.lock();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (!refusals_.empty()) throw Error(Code::FailedPrecondition, "{}", refusals_.front());
}

void Sender::send_until_done(const std::stop_token& stop) try {
  const Client client(setup_.client);
  while (send_batch(client, stop)) continue;
} catch (const std::exception&) {
  const Lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
}

std::optional<Sender::Work> Sender::take_work() {
  const Lock lock(mutex_);
  if (queue_.empty() || failure_ || refusals_.size() >= kMaxRefusals) return std::nullopt;
  const Work work = queue_.front();
  queue_.pop_front();
  return work;
}

bool Sender::send_batch(const Client& client, const std::stop_token& stop) {
  std::vector<Work> taken;
  Json pieces = Json::array();
  std::string packed;
  std::int64_t room = protocol::kMaxBatchBytes;
  for (std::optional<Work> work;
       taken.size() < protocol::kMaxBatchPieces && room > 0 && (work = take_work());) {
    if (stop.stop_requested()) throw Error(Code::Unavailable, "it was interrupted");
    std::optional<SentFile::Next> next;
    try {
      next = work->file->next_piece(setup_.root, *work->path, work->stamp,
                                    setup_.may_replace && work->conflicts == 0, room);
    } catch (const std::exception& error) {
      setup_.warn(
          fmt::format("{} is left out: {}", quote((setup_.root / *work->path).native()), error.what()));
    }
    if (!next) continue;
    const protocol::Piece& piece = next->piece;
    room -= piece.size;
    if (room < 0) {
      const Lock lock(mutex_);
      queue_.push_front(*work);
      break;
    }
    const std::string one = gzip(next->bytes, Effort::Fastest);
    packed += one;
    pieces.push_back({{"path", piece.path},
                      {"offset", piece.offset},
                      {"size", piece.size},
                      {"packedSize", one.size()},
                      {"crc32", piece.crc32},
                      {"total", piece.total},
                      {"replace", next->replaces}});
    taken.push_back(*work);
  }
  if (taken.empty()) return false;
  packed.insert(0, dump_json({{"pieces", pieces}}) + "\n");
  const Json answers = client
                           .post_bytes(fmt::format("/uploads/{}/files", setup_.upload_id), std::move(packed),
                                       kBatchAnswerTimeout, stop)
                           .at("files");
  for (std::size_t i = 0; i < taken.size(); ++i) take_answer(taken[i], answers.at(i), pieces[i]);
  return true;
}

void Sender::take_answer(Work work, const Json& answer, const Json& piece) {
  work.file->set_stored(answer);
  const bool is_stored = answer.at("stored");
  // A file's first piece proves nothing, because it may undo another client's.
  if (!is_stored || piece.at("offset") > 0) work.conflicts = is_stored ? 0 : work.conflicts + 1;
  const std::string refusal = work.conflicts > kMaxConflicts ? "another client keeps changing it"
                                                             : answer.at("refusal").get<std::string>();
  const Lock lock(mutex_);
  if (!refusal.empty())
    return refusals_.push_back(fmt::format("{} was not stored: {}", quote(*work.path), refusal));
  queue_.push_back(work);
  if (!is_stored) return;
  const std::int64_t size = piece.at("size");
  sent_bytes_ += size;
  setup_.progress(done_ += size, total_);
}

}  // namespace tbhub::cli
