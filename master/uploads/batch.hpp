#pragma once

#include "common/protocol/upload.hpp"

/// What a client sends, and what that does to the record of each file. Nothing here does I/O.
namespace tbhub::master {

struct SentPiece : protocol::Piece {
  /// The piece begins an event file afresh, whatever is stored.
  bool replaces = false;
  std::string_view packed;
};
using Batch = std::vector<SentPiece>;

/// Reads a line of JSON that lists the pieces, and then their bytes. The result points into `body`.
Batch read_batch(std::string_view body);

/// What the storage is known to hold of one file. It may hold more, from a write that was never acknowledged.
struct StoredFile {
  std::string path;
  std::int64_t size = 0;
  std::uint32_t crc32 = 0;
  std::int64_t partial_size = 0;
  std::uint32_t partial_crc32 = 0;
  int part = 0;
  std::int64_t part_start = 0;
  int last_part = 0;
  /// The bytes of an earlier version, or of its pieces, that stay until a new first piece is stored.
  std::int64_t outdated = 0;
  std::int64_t reserved = 0;
  std::string batch_id;

  /// Returns what the file counts against the quota.
  [[nodiscard]] std::int64_t charged() const { return size + partial_size + std::max(outdated, reserved); }
};
TBHUB_FIELDS(StoredFile, path, size, crc32, partial_size, partial_crc32, part, part_start, last_part,
             outdated, reserved, batch_id)

/// Reserves room for the piece, and returns it as the agent needs it. Returns nothing, and leaves the file as
/// it is, unless the piece continues exactly what is stored. So two clients cannot interleave a file.
std::optional<protocol::Piece> begin_piece(StoredFile& file, const SentPiece& sent);
/// Records what the agent has made of a piece that `begin_piece` returned.
void end_piece(StoredFile& file, const protocol::Piece& piece, const protocol::PieceResult& result);

}  // namespace tbhub::master
