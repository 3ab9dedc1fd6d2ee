#pragma once

#include <vector>

#include "common/base/fields.hpp"
#include "common/protocol/store.hpp"

/// How the files of an upload reach its storage. A client sends them in pieces, several to a batch. The
/// master tells an agent what the pieces are, and the agent fetches their bytes on a connection of its own.
namespace tbhub::protocol {

constexpr std::string_view kBatchPath = "/agent-batch";

/// The limit holds for a batch's pieces together, before compression. Each piece of a whole file but the last
/// has exactly this size.
constexpr std::int64_t kMaxBatchBytes = 8 * kMiB;
constexpr std::size_t kMaxBatchPieces = 256;
constexpr std::int64_t kMaxWholeFileBytes = 2 * kGiB;
constexpr std::size_t kMaxUploadFiles = 100000;

/// An upload's folder holds its files under this name, beside the pieces of those that are not whole yet.
constexpr std::string_view kUploadLogsFolder = "logs";

/// Returns why no file of an upload may have this path, or an empty text.
std::string_view upload_path_problem(std::string_view path);

struct Piece {
  std::string path;
  std::int64_t offset = 0;
  std::int64_t size = 0;
  /// The piece's size in the batch, where it is in gzip's format.
  std::int64_t packed_size = 0;
  /// The checksum of the file's bytes before `offset`.
  std::uint32_t crc32 = 0;
  /// The size of a whole file, which shows only once all of it is there. Zero for an event file that grows.
  std::int64_t total = 0;
  /// In a store, the part of an event file that holds its end, and where in the file that part begins.
  int part = 0;
  std::int64_t part_start = 0;
  /// An earlier attempt may have left parts up to this one. If it is over `part`, the file may have
  /// leftovers.
  int last_part = 0;
  /// The piece begins the file afresh, and pieces of an earlier version may still be staged.
  bool has_outdated = false;

  [[nodiscard]] std::int64_t end() const { return offset + size; }
};
TBHUB_FIELDS(Piece, path, offset, size, packed_size, crc32, total, part, part_start, last_part, has_outdated)

/// Write these pieces durably under `folder`, a name in `root`. The `Answer` has a result for each.
struct StorePieces {
  std::int64_t request_id = 0;
  std::string batch_id;
  std::string root;
  std::string folder;
  Store store;
  std::vector<Piece> pieces;
};
TBHUB_FIELDS(StorePieces, request_id, batch_id, root, folder, store, pieces)

struct PieceResult {
  /// `Lost` means that the storage lacks the bytes before the piece. After `Interrupted`, a retry may
  /// succeed.
  enum class Outcome : std::uint8_t { Interrupted, Stored, Lost, Refused };
  Outcome outcome = Outcome::Interrupted;
  std::string message;
  // These are as in the file's next `Piece`.
  std::uint32_t crc32 = 0;
  int part = 0;
  std::int64_t part_start = 0;
};
TBHUB_FIELDS(PieceResult, outcome, message, crc32, part, part_start)

}  // namespace tbhub::protocol
