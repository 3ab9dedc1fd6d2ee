#include "master/uploads/batch.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "common/base/error.hpp"
#include "common/base/setting.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxPieceListBytes = 512 * kKiB;
/// Deflate cannot pack anything more tightly.
constexpr std::int64_t kMaxPackingRatio = 1032;
constexpr double kMaxPieceOffset = 1e15;

std::int64_t read_piece_number(const Setting& setting, double least, double most) {
  if (least > 0) std::ignore = setting.required_text();
  const double number = setting.number(0, least, most);
  if (number != std::floor(number)) setting.fail("expected a whole number");
  return static_cast<std::int64_t>(number);
}

SentPiece read_sent_piece(const Setting& item) {
  item.allow_keys({"path", "offset", "size", "packedSize", "crc32", "total", "replace"});
  const SentPiece piece{
      {.path = item["path"].required_text(),
       .offset = read_piece_number(item["offset"], 0, kMaxPieceOffset),
       .size = read_piece_number(item["size"], 1, protocol::kMaxBatchBytes),
       .packed_size = read_piece_number(item["packedSize"], 1, 2 * protocol::kMaxBatchBytes),
       .crc32 = static_cast<std::uint32_t>(read_piece_number(item["crc32"], 0, UINT32_MAX)),
       .total = read_piece_number(item["total"], 0, protocol::kMaxWholeFileBytes)},
      item["replace"].boolean(false)};
  if (const std::string_view problem = protocol::upload_path_problem(piece.path); !problem.empty())
    item["path"].fail(fmt::format("{} cannot be uploaded, as {}", quote(piece.path), problem));
  if (piece.size > kMaxPackingRatio * piece.packed_size)
    item["size"].fail(fmt::format("a piece may unpack to {} times its size", kMaxPackingRatio));
  if (piece.offset == 0 && piece.crc32 != 0) item["crc32"].fail("a file's first piece has none");
  if (piece.replaces && piece.offset != 0) item["replace"].fail("only a file's first piece can replace it");
  if (piece.total == 0 && !events::is_event_path(piece.path))
    item["total"].fail("only an event file can grow, so give the size of the whole file");
  const bool is_regular = piece.offset % protocol::kMaxBatchBytes == 0 &&
                          piece.size == std::min(protocol::kMaxBatchBytes, piece.total - piece.offset);
  if (piece.total > 0 && !is_regular)
    item.fail(fmt::format("a whole file goes in pieces of {} bytes, and a last one with the rest",
                          protocol::kMaxBatchBytes));
  return piece;
}

void outdate_partial(StoredFile& file) {
  file.outdated += std::exchange(file.partial_size, 0);
  file.partial_crc32 = 0;
}

void outdate_all(StoredFile& file) {
  file = {.path = file.path,
          .last_part = file.last_part,
          .outdated = file.outdated + file.size + file.partial_size};
}

}  // namespace

Batch read_batch(std::string_view body) {
  const std::size_t line_end = body.substr(0, kMaxPieceListBytes).find('\n');
  if (line_end == std::string_view::npos) {
    throw Error(Code::InvalidArgument,
                "the body must begin with a line of JSON, of up to {}, that lists its pieces",
                format_size(kMaxPieceListBytes));
  }
  const Setting head = Setting::from_json(parse_json(body.substr(0, line_end)));
  head.allow_keys({"pieces"});
  const std::vector<Setting> items = head["pieces"].items();
  if (items.empty() || items.size() > protocol::kMaxBatchPieces)
    head["pieces"].fail(fmt::format("give from 1 to {}", protocol::kMaxBatchPieces));
  body.remove_prefix(line_end + 1);
  Batch batch;
  std::set<std::string> paths;
  std::int64_t bytes = 0;
  for (const Setting& item : items) {
    SentPiece& piece = batch.emplace_back(read_sent_piece(item));
    if (!paths.insert(piece.path).second) item["path"].fail("a batch may have one piece of each file");
    if (std::ssize(body) < piece.packed_size) item["packedSize"].fail("the body ends within this piece");
    piece.packed = body.substr(0, static_cast<std::size_t>(piece.packed_size));
    body.remove_prefix(piece.packed.size());
    bytes += piece.size;
  }
  if (!body.empty()) head["pieces"].fail("the body goes on after the last of them");
  if (bytes > protocol::kMaxBatchBytes)
    head["pieces"].fail(fmt::format("together they may unpack to {}", format_size(protocol::kMaxBatchBytes)));
  return batch;
}

std::optional<protocol::Piece> begin_piece(StoredFile& file, const SentPiece& sent) {
  if (sent.total == 0) {
    if (sent.replaces) outdate_all(file);
    if (sent.offset != file.size || sent.crc32 != file.crc32) return std::nullopt;
  } else {
    if (events::is_event_path(sent.path) && (file.size > 0 || file.last_part > 0)) return std::nullopt;
    if (sent.offset > 0 && (sent.offset != file.partial_size || sent.crc32 != file.partial_crc32))
      return std::nullopt;
  }
  if (sent.offset == 0) outdate_partial(file);
  protocol::Piece piece = static_cast<const protocol::Piece&>(sent);
  piece.part = file.part;
  piece.part_start = file.part_start;
  piece.last_part = file.last_part;
  piece.has_outdated = file.outdated > 0;
  if (sent.total == 0) file.last_part = std::max(file.last_part, file.part + 1);
  file.reserved = sent.size;
  return piece;
}

void end_piece(StoredFile& file, const protocol::Piece& piece, const protocol::PieceResult& result) {
  using enum protocol::PieceResult::Outcome;
  file.reserved = 0;
  if (result.outcome == Lost && piece.total == 0) {
    outdate_all(file);
  } else if (result.outcome == Lost) {
    outdate_partial(file);
  } else if (result.outcome == Stored && piece.end() < piece.total) {
    file.outdated = 0;
    file.partial_size = piece.end();
    file.partial_crc32 = result.crc32;
  } else if (result.outcome == Stored && piece.total > 0) {
    // What is added to a whole event file begins a part of its own.
    file = {.path = file.path,
            .size = piece.total,
            .crc32 = result.crc32,
            .part = 1,
            .part_start = piece.total,
            .last_part = 1};
  } else if (result.outcome == Stored) {
    file = {.path = file.path,
            .size = piece.end(),
            .crc32 = result.crc32,
            .part = result.part,
            .part_start = result.part_start,
            .last_part = result.part};
  }
}

}  // namespace tbhub::master
