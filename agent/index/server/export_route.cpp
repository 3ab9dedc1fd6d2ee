// Every point of the chosen runs and tags.

#include <fmt/compile.h>
#include <sys/mman.h>

#include <array>
#include <bit>
#include <deque>

#include "agent/index/server/choice.hpp"
#include "agent/index/server/data_routes.hpp"
#include "agent/index/server/printing.hpp"
#include "common/base/json.hpp"

namespace tbhub::agent::data {
namespace {

constexpr std::size_t kPointsBetweenReleases = 200000;
constexpr std::size_t kBytesPerTurn = 64 * kKiB;
constexpr std::size_t kPointsPerBlock = 4096;

/// The order is that of the parameter's choices.
enum class ExportFormat : std::uint8_t { Csv, JsonLines, Columns };

/// Appends the bytes of a number for each of the slice's points.
template <class Read>
void append_column(std::string& piece, const Slice& slice, const Read& read) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::size_t kWidth = sizeof read(0);
  piece.resize(piece.size() + (slice.size() * kWidth));
  char* out = piece.data() + piece.size() - (slice.size() * kWidth);
  for (std::size_t i = slice.begin; i < slice.end; ++i, out += kWidth) {
    const auto number = read(i);
    std::memcpy(out, &number, kWidth);
  }
}

class Export {
 public:
  Export(RunRows rows, NamePatterns tags, ExportFormat format, bool has_superseded)
      : rows_(std::move(rows)), tags_(std::move(tags)), format_(format), has_superseded_(has_superseded) {}

  bool operator()(std::string& piece) {
    if (waiting_.empty()) {
      if (next_row_ == rows_.size()) return false;
      begin_run(*rows_[next_row_++]);
      return true;
    }
    Lines& lines = waiting_.front();
    const Slice& slice = (*lines.points)[next_slice_];
    if (format_ == ExportFormat::Columns) {
      const std::size_t begin = slice.begin + printed_;
      const Slice block{slice.file, slice.chunk, begin, std::min(begin + kPointsPerBlock, slice.end)};
      append_block(piece, lines, block);
      printed_ += block.size();
    } else {
      for (const std::size_t full = piece.size() + kBytesPerTurn;
           printed_ < slice.size() && piece.size() < full; ++printed_)
        print(piece, lines, *slice.chunk, slice.begin + printed_);
    }
    if (printed_ < slice.size()) return true;
    release_pages(slice);
    printed_ = 0;
    if (++next_slice_ < lines.points->size()) return true;
    next_slice_ = 0;
    waiting_.pop_front();
    return true;
  }

 private:
  /// Points, and the text before and after the numbers in each one's line, or in each block's.
  struct Lines {
    const Slices* points = nullptr;
    std::string before;
    std::string_view after;
  };

  void begin_run(const RunRow& row) {
    const bool is_csv = format_ == ExportFormat::Csv;
    const auto add = [&](const SeriesKey& key, const Slices& points, std::string_view after) {
      if (!key.is_of_scalars() || !(tags_.is_empty() || tags_.match(key.tag))) return;
      waiting_.push_back(
          {&points,
           is_csv ? fmt::format("{},{},", csv_text(row.name), csv_text(key.tag))
                  : fmt::format(R"({{"run":{},"tag":{},"{}":)", json_string(row.name), json_string(key.tag),
                                format_ == ExportFormat::Columns ? "count" : "step"),
           after});
    };
    std::string_view after = is_csv ? "\n" : "}\n";
    if (has_superseded_) after = is_csv ? ",false\n" : ",\"superseded\":false}\n";
    for (const Series& series : row.run->series) add(series.key(), series.slices, after);
    if (!has_superseded_) return;
    for (const auto& [key, points] : row.run->superseded)
      add(key, points, is_csv ? ",true\n" : ",\"superseded\":true}\n");
  }

  void print(std::string& piece, const Lines& lines, const Chunk& chunk, std::size_t i) const {
    const bool is_csv = format_ == ExportFormat::Csv;
    const Syntax syntax = is_csv ? Syntax::Csv : Syntax::Json;
    std::array<char, 4 * kMaxNumberBytes> text{};
    char* out = fmt::format_to(text.data(), FMT_COMPILE("{}"), chunk.steps[i]);
    out = std::ranges::copy(std::string_view(is_csv ? "," : R"(,"wall_time":)"), out).out;
    out = print_real(out, chunk.time(i), syntax);
    out = std::ranges::copy(std::string_view(is_csv ? "," : R"(,"value":)"), out).out;
    piece.append(lines.before).append(text.data(), print_value(out, chunk, i, syntax)).append(lines.after);
  }

  static void append_block(std::string& piece, const Lines& lines, const Slice& block) {
    const Chunk& chunk = *block.chunk;
    piece.append(lines.before).append(std::to_string(block.size())).append(lines.after);
    append_column(piece, block, [&chunk](std::size_t i) { return chunk.steps[i]; });
    append_column(piece, block, [&chunk](std::size_t i) { return chunk.time(i); });
    append_column(piece, block, [&chunk](std::size_t i) { return chunk.value(i); });
  }

  /// The pages of a mapped index that have been read would otherwise add up to its whole size.
  void release_pages(const Slice& slice) {
    touched_.emplace(std::to_address(slice.file->mapping.begin()), slice.file->mapping.size());
    // Reading even a few points maps their neighbours too.
    constexpr std::size_t kLeastPointsMapped = 4000;
    since_release_ += std::max(slice.size(), kLeastPointsMapped);
    if (since_release_ < kPointsBetweenReleases) return;
    for (const auto& [start, length] : std::exchange(touched_, {}))
      madvise(const_cast<char*>(start), length, MADV_DONTNEED);
    since_release_ = 0;
  }

  RunRows rows_;
  NamePatterns tags_;
  ExportFormat format_;
  bool has_superseded_;
  std::size_t next_row_ = 0;
  /// The series of one run, and the position in the first of them.
  std::deque<Lines> waiting_;
  std::size_t next_slice_ = 0;
  std::size_t printed_ = 0;
  std::map<const char*, std::size_t> touched_;
  std::size_t since_release_ = 0;
};

/// A restart may have superseded every point of a tag.
std::vector<std::string_view> tags_with_superseded(const RunTable& table) {
  std::set<std::string_view> tags = table.tags;
  for (const RunRow& row : table.rows) {
    for (const auto& [key, points] : row.run->superseded) {
      if (key.is_of_scalars()) tags.insert(key.tag);
    }
  }
  return {tags.begin(), tags.end()};
}

}  // namespace

void answer_export(const http::Query& query, Reply& reply) {
  const RunTable& table = reply.catalog().table();
  const std::size_t choice = read_choice(query, "format", {"csv", "jsonl", "columns"});
  const auto format = static_cast<ExportFormat>(choice);
  const bool has_superseded = query.flag("superseded");
  NamePatterns tags = with_field("tag", [&] {
    return NamePatterns(query.all("tag"),
                        has_superseded ? tags_with_superseded(table) : table.tags_by_prominence, "tag");
  });
  reply.finish_with(
      Export(choose_runs(table, query, UnknownRuns::Refused).rows, std::move(tags), format, has_superseded));
  reply.content_type =
      std::array{"text/csv; charset=utf-8", "application/x-ndjson", "application/octet-stream"}.at(choice);
  reply.file_name = std::array{"scalars.csv", "scalars.jsonl", "scalars.bin"}.at(choice);
  if (format == ExportFormat::Csv)
    reply << "run,tag,step,wall_time,value" << (has_superseded ? ",superseded\n" : "\n");
}

}  // namespace tbhub::agent::data
