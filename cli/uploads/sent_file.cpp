#include "cli/uploads/sent_file.hpp"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/base/gzip.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::cli {
namespace {

/// These many bytes hold a record's time and checksum, and so show that a file has been rewritten in place.
constexpr std::int64_t kKnownTailBytes = 64;

std::string tail_before(const Fd& file, std::int64_t end) {
  const std::int64_t length = std::min(end, kKnownTailBytes);
  return read_at(file, end - length, static_cast<std::size_t>(length));
}

}  // namespace

void SentFile::set_stored(const Json& file) {
  stored_ = {file.at("size"), file.at("crc32")};
  partial_ = {file.at("partialSize"), file.at("partialCrc32")};
}

std::int64_t SentFile::unsent_bytes(const FileStamp& stamp) const {
  return has_handled(stamp) ? 0
                            : std::max<std::int64_t>(0, stamp.size - std::max(stored_.size, partial_.size));
}

bool SentFile::begins_with(const Fd& file, const Prefix& prefix) {
  if (prefix.size == 0 || (prefix == known_ && tail_before(file, prefix.size) == known_tail_)) return true;
  Prefix read;
  while (read.size < prefix.size) {
    const std::string bytes =
        read_at(file, read.size, static_cast<std::size_t>(std::min(kMiB, prefix.size - read.size)));
    if (bytes.empty()) break;
    read = {read.size + std::ssize(bytes), crc32_after(read.crc32, bytes)};
  }
  known_ = read;
  known_tail_ = tail_before(file, read.size);
  return read == prefix;
}

SentFile::Next SentFile::piece_after(const Prefix& before, std::int64_t end) {
  return {{.offset = before.size,
           .size = std::min(end - before.size, protocol::kMaxBatchBytes),
           .crc32 = before.crc32}};
}

std::string SentFile::read_piece(const Fd& file, const protocol::Piece& piece) {
  std::string bytes = read_at(file, piece.offset, static_cast<std::size_t>(piece.size));
  if (std::ssize(bytes) != piece.size)
    throw Error(Code::FailedPrecondition, "it shrank while it was being sent");
  known_ = {piece.end(), crc32_after(piece.crc32, bytes)};
  known_tail_ = tail_before(file, known_.size);
  return bytes;
}

std::optional<SentFile::Next> SentFile::next_of_events(const Fd& file, const FileStamp& stamp,
                                                       bool may_replace) {
  if (begins_with(file, stored_))
    return stamp.size > stored_.size ? std::optional(piece_after(stored_, stamp.size)) : std::nullopt;
  if (!may_replace) {
    throw Error(
        Code::FailedPrecondition,
        "it is not a continuation of the {} that the upload has under its name; --replace overwrites those",
        format_size(stored_.size));
  }
  Next next = piece_after({}, stamp.size);
  next.replaces = true;
  return next;
}

std::optional<SentFile::Next> SentFile::next_of_whole(const Fd& file, const FileStamp& stamp) {
  if (std::exchange(known_version_, stamp) != stamp) known_ = {};
  const bool is_resumable = partial_.size > 0 && partial_.size < stamp.size && begins_with(file, partial_);
  if (!is_resumable && stored_.size == stamp.size && begins_with(file, stored_)) return std::nullopt;
  Next next = piece_after(is_resumable ? partial_ : Prefix(), stamp.size);
  next.piece.total = stamp.size;
  return next;
}

std::optional<SentFile::Next> SentFile::next_piece(const Path& root, const std::string& path,
                                                   const FileStamp& stamp, bool may_replace,
                                                   std::int64_t room) {
  // A failure is reported once for each version of the file.
  handled_ = stamp;
  has_failed_ = true;
  const Fd file(open((root / path).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw_errno("it cannot be read");
  if (std::exchange(known_inode_, status.st_ino) != status.st_ino) known_ = {};
  const bool is_events = events::is_event_path(path);
  if (!is_events && FileStamp::of(status) != stamp)
    throw Error(Code::FailedPrecondition, "it is still being written");
  std::optional<Next> next =
      is_events ? next_of_events(file, stamp, may_replace) : next_of_whole(file, stamp);
  if (next && next->piece.size <= room) next->bytes = read_piece(file, next->piece);
  has_failed_ = false;
  if (!next) return next;
  handled_ = {};
  next->piece.path = path;
  return next;
}

}  // namespace tbhub::cli
