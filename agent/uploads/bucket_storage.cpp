// A store cannot append. So an event file lies in parts of whole records, and its last part is written again
// as it grows.
#include <fcntl.h>

#include "agent/uploads/storage.hpp"
#include "common/base/crypto.hpp"
#include "common/base/gzip.hpp"
#include "common/base/paths.hpp"
#include "common/events/parts.hpp"
#include "common/events/records.hpp"

namespace tbhub::agent {
namespace {

/// A part ends once it has this size. Larger parts would make each append cost more, and smaller ones each
/// listing.
constexpr std::size_t kFullUploadPartBytes = 256 * kKiB;

/// Returns where the part should end, or zero if it should go on. It never ends within what is stored of it.
std::size_t end_of_part(std::string_view part, std::size_t stored_bytes) {
  if (part.size() < kFullUploadPartBytes) return 0;
  const events::Scan scan = events::scan_records(part, events::Check::Lengths);
  if (scan.damaged) return part.size();
  return scan.whole_bytes < stored_bytes ? 0 : scan.whole_bytes;
}

protocol::PieceResult append_to_parts(Bucket& bucket, const protocol::Piece& piece, std::string_view bytes,
                                      const std::stop_token& stop) {
  using enum protocol::PieceResult::Outcome;
  const auto key_of = [&piece](int number) {
    return join_path(protocol::kUploadLogsFolder, events::path_of_part(piece.path, number));
  };
  const std::int64_t stored_bytes = piece.offset - piece.part_start;
  std::string joined;
  if (stored_bytes > 0) {
    bucket.read(
        key_of(piece.part), 0, stored_bytes, [&joined](std::string_view read) { joined += read; }, stop);
    if (std::ssize(joined) != stored_bytes) return {Lost};
    bytes = joined += bytes;
  }
  const std::size_t cut = end_of_part(bytes, static_cast<std::size_t>(stored_bytes));
  int written = piece.part;
  bucket.write(key_of(written), memory_file(cut == 0 ? bytes : bytes.substr(0, cut)), stop);
  if (cut > 0 && cut < bytes.size()) bucket.write(key_of(++written), memory_file(bytes.substr(cut)), stop);
  while (written < piece.last_part) bucket.write(key_of(++written), memory_file(""), stop);
  return {.outcome = Stored,
          .part = piece.part + (cut > 0 ? 1 : 0),
          .part_start = piece.part_start + static_cast<std::int64_t>(cut)};
}

}  // namespace

protocol::PieceResult store_in_bucket(Bucket& bucket, const protocol::Piece& piece, std::string_view bytes,
                                      const Path& scratch, const std::stop_token& stop) {
  using enum protocol::PieceResult::Outcome;
  const std::string staging = join_path(kStagingFolder, digest(piece.path));
  if (piece.has_outdated) bucket.delete_folder(staging);
  if (piece.total == 0) return append_to_parts(bucket, piece, bytes, stop);
  const std::string key = join_path(protocol::kUploadLogsFolder, piece.path);
  const auto staged_at = [&staging](std::int64_t offset) {
    return join_path(staging, std::to_string(offset));
  };
  if (piece.end() < piece.total || piece.offset == 0) {
    bucket.write(piece.end() < piece.total ? staged_at(piece.offset) : key, memory_file(bytes), stop);
    return {Stored};
  }

  const Path name = scratch / random_uuid();
  const Fd whole = open_file(name, O_RDWR | O_CREAT | O_EXCL);
  std::filesystem::remove(name);
  std::int64_t size = 0;
  std::uint32_t crc = 0;
  const auto add = [&](std::string_view more) {
    write_at(whole, std::exchange(size, size + std::ssize(more)), more);
    crc = crc32_after(crc, more);
  };
  for (std::int64_t offset = 0; offset < piece.offset; offset += protocol::kMaxBatchBytes)
    bucket.read(staged_at(offset), 0, protocol::kMaxBatchBytes, add, stop);
  if (size != piece.offset || crc != piece.crc32) return {Lost};
  add(bytes);
  bucket.write(key, whole, stop);
  bucket.delete_folder(staging);
  return {Stored};
}

}  // namespace tbhub::agent
