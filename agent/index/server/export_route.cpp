// Every point of the chosen runs and tags.

#include <fmt/compile.h>
#include <sys/mman.h>

#include <array>
#include <deque>

#include "agent/index/server/choice.hpp"
#include "agent/index/server/data_routes.hpp"
#include "agent/index/server/printing.hpp"
#include "common/base/json.hpp"

namespace tbhub::agent::data {
namespace {

constexpr std::size_t kPointsBetweenReleases = 200000;
constexpr std::size_t kBytesPerTurn = 64 * kKiB;

class Export {
 public:
  Export(RunRows rows, NamePatterns tags, Syntax syntax, bool has_superseded)
      : rows_(std::move(rows)), tags_(std::move(tags)), syntax_(syntax), has_superseded_(has_superseded) {}

  bool operator()(std::string& piece) {
    if (waiting_.empty()) {
      if (next_row_ == rows_.size()) return false;
      begin_run(*rows_[next_row_++]);
      return true;
    }
    Lines& lines = waiting_.front();
    const Slice& slice = (*lines.points)[next_slice_];
    const std::size_t full = piece.size() + kBytesPerTurn;
    for (; printed_ < slice.size() && piece.size() < full; ++printed_)
      print(piece, lines, *slice.chunk, slice.begin + printed_);
    if (printed_ < slice.size()) return true;
    release_pages(slice);
    printed_ = 0;
    if (++next_slice_ < lines.points->size()) return true;
    next_slice_ = 0;
    waiting_.pop_front();
    return true;
  }

 private:
  /// Points, and the text before and after the numbers in each one's line.
  struct Lines {
    const Slices* points = nullptr;
    std::string before;
    std::string_view after;
  };

  void begin_run(const RunRow& row) {
    const bool is_csv = syntax_ == Syntax::Csv;
    const auto add = [&](const SeriesKey& key, const Slices& points, std::string_view after) {
      if (!key.is_of_scalars() || !(tags_.is_empty() || tags_.match(key.tag))) return;
      waiting_.push_back({&points,
                          is_csv ? fmt::format("{},{},", csv_text(row.name), csv_text(key.tag))
                                 : fmt::format(R"({{"run":{},"tag":{},"step":)", json_string(row.name),
                                               json_string(key.tag)),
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
    const bool is_csv = syntax_ == Syntax::Csv;
    std::array<char, 4 * kMaxNumberBytes> text{};
    char* out = fmt::format_to(text.data(), FMT_COMPILE("{}"), chunk.steps[i]);
    out = std::ranges::copy(std::string_view(is_csv ? "," : R"(,"wall_time":)"), out).out;
    out = print_real(out, chunk.time(i), syntax_);
    out = std::ranges::copy(std::string_view(is_csv ? "," : R"(,"value":)"), out).out;
    piece.append(lines.before).append(text.data(), print_value(out, chunk, i, syntax_)).append(lines.after);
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
  Syntax syntax_;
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
  const Syntax syntax = read_choice(query, "format", {"csv", "jsonl"}) == 0 ? Syntax::Csv : Syntax::Json;
  const bool has_superseded = query.flag("superseded");
  NamePatterns tags = with_field("tag", [&] {
    return NamePatterns(query.all("tag"),
                        has_superseded ? tags_with_superseded(table) : table.tags_by_prominence, "tag");
  });
  reply.finish_with(
      Export(choose_runs(table, query, UnknownRuns::Refused).rows, std::move(tags), syntax, has_superseded));
  reply.content_type = syntax == Syntax::Csv ? "text/csv; charset=utf-8" : "application/x-ndjson";
  reply.file_name = syntax == Syntax::Csv ? "scalars.csv" : "scalars.jsonl";
  if (syntax == Syntax::Csv)
    reply << "run,tag,step,wall_time,value" << (has_superseded ? ",superseded\n" : "\n");
}

}  // namespace tbhub::agent::data
