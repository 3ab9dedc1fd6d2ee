// One tag's lines, for tbhub's own charts.

#include <fmt/compile.h>

#include <cmath>

#include "agent/index/runs/buckets.hpp"
#include "agent/index/server/choice.hpp"
#include "agent/index/server/data_routes.hpp"
#include "agent/index/server/printing.hpp"
#include "common/base/json.hpp"

namespace tbhub::agent::data {
namespace {

constexpr std::size_t kDefaultBuckets = 500;
constexpr std::size_t kMaxBuckets = 4000;
/// With many lines, each gets fewer buckets, but never fewer than the least.
constexpr std::size_t kBucketsPerChart = 40000;
constexpr std::size_t kLeastBuckets = 20;
/// Averaging holds each run's line in memory.
constexpr std::size_t kAveragedBuckets = 2000000;

/// A run's line, or the mean line of a group's runs.
struct ChartLine {
  std::string name;
  std::vector<PlottedSeries> runs;
};

std::optional<double> read_real(const http::Query& query, std::string_view name) {
  const std::string text = query.get(name);
  if (text.empty()) return std::nullopt;
  const std::optional<long double> number = number_in(std::string_view(text));
  if (!number || !std::isfinite(*number))
    throw Error(Code::InvalidArgument, "{}: expected a number, not {}", name, quote(text));
  return static_cast<double>(*number);
}

std::string group_name(const TableColumn& column, const RunRow& row) {
  const Cell cell = column.cell(row);
  if (std::holds_alternative<std::monostate>(cell)) return fmt::format("no {}", column.name);
  std::string name = fmt::format("{} = ", column.name);
  if (const auto* text = std::get_if<std::string_view>(&cell)) return name.append(*text);
  append_cell(name, cell, Syntax::Csv);
  return name;
}

std::vector<ChartLine> find_lines(const RunTable& table, const http::Query& query) {
  const std::string_view tag = with_field("tag", [&] { return find_tag(table, query.get("tag")); });
  const auto axis = static_cast<Axis>(read_choice(query, "axis", {"step", "relative", "wall"}));
  RunRows rows = choose_runs(table, query, UnknownRuns::Ignored).rows;
  std::optional<TableColumn> grouped_by;
  if (const std::string group = query.get("group"); !group.empty()) {
    grouped_by = with_field("group", [&] { return find_column(table, "hparams." + group); });
    sort_rows(rows, *grouped_by, false);
  }
  std::vector<ChartLine> lines;
  std::map<std::string, std::size_t> positions;
  for (const RunRow* row : rows) {
    const MetricOverview* metric = row->overview->find(tag);
    if (metric == nullptr) continue;
    const auto [entry, is_new] = positions.try_emplace(
        grouped_by ? group_name(*grouped_by, *row) : std::string(row->name), lines.size());
    if (is_new) lines.push_back({entry->first});
    lines[entry->second].runs.push_back({metric->series, axis, row->overview->first_time});
  }
  return lines;
}

/// A float's own shortest form is half as long as its exact one, and stands for no other float.
void append_short(std::string& text, double number, bool is_float) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  if (is_float) {
    fmt::format_to(std::back_inserter(text), FMT_COMPILE(",{}"), static_cast<float>(number));
  } else {
    fmt::format_to(std::back_inserter(text), FMT_COMPILE(",{}"),
                   std::isnan(number) ? 0 : std::clamp(number, -kLargest, kLargest));
  }
}

void begin_point(std::string& text, double x) {
  text += text.ends_with('[') ? "" : ",";
  append_short(text, x, false);
  text[text.rfind(',')] = '[';
}

/// Ends a line's points, and begins its list of those that are not finite.
void append_non_finite(std::string& text, const std::vector<std::pair<double, ScalarPoint>>& points) {
  text += R"(],"nonFinite":[)";
  for (const auto& [x, point] : points) {
    begin_point(text, x);
    text += fmt::format(",{},", point.step());
    append_cell(text, cell_of(point), Syntax::Json);
    text += "]";
  }
}

void append_run_line(std::string& text, const PlottedSeries& run, const Viewport& viewport) {
  std::vector<std::pair<double, ScalarPoint>> non_finite;
  for (const Bucket& bucket : fill_buckets(run, viewport)) {
    if (const ScalarPoint& point = bucket.non_finite)
      non_finite.emplace_back(run.x_of(*point.chunk, point.index), point);
    if (bucket.count == 0) continue;
    const bool is_float = bucket.lowest.chunk->type == NumberType::Float32 &&
                          bucket.highest.chunk->type == NumberType::Float32 &&
                          std::abs(bucket.mean()) <= std::numeric_limits<float>::max();
    begin_point(text, bucket.x());
    for (const double number : {bucket.mean(), bucket.lowest.value(), bucket.highest.value()})
      append_short(text, number, is_float);
    fmt::format_to(std::back_inserter(text), FMT_COMPILE(",{},{},{}]"), bucket.count, bucket.lowest.step(),
                   bucket.highest.step());
  }
  append_non_finite(text, non_finite);
}

void append_mean_line(std::string& text, const std::vector<PlottedSeries>& runs, const Viewport& viewport) {
  const GroupLine line = average_lines(runs, viewport);
  for (const GroupPoint& point : line.points) {
    begin_point(text, point.x);
    for (const double number : {point.mean, point.mean - point.deviation, point.mean + point.deviation})
      append_short(text, number, false);
    text += fmt::format(",{}]", point.runs);
  }
  append_non_finite(text, line.non_finite);
}

Viewport read_viewport(const http::Query& query, const std::vector<ChartLine>& lines) {
  Interval all;
  std::size_t runs = 0;
  for (const ChartLine& line : lines) {
    runs += line.runs.size();
    for (const PlottedSeries& run : line.runs) all.add(run.extent());
  }
  if (lines.empty()) all = {0, 0};
  const std::optional<double> from = read_real(query, "from");
  const std::optional<double> to = read_real(query, "to");
  if (from && to && *from > *to) throw Error(Code::InvalidArgument, "from must not be above to");
  const double smoothing = read_real(query, "smoothing").value_or(0);
  if (smoothing < 0 || smoothing >= 1)
    throw Error(Code::InvalidArgument, "smoothing: expected a number from 0 to just under 1");
  const auto asked = static_cast<std::size_t>(query.count("buckets"));
  const std::size_t allowed = std::min(kBucketsPerChart / std::max<std::size_t>(lines.size(), 1),
                                       kAveragedBuckets / std::max<std::size_t>(runs, 1));
  return {{from.value_or(std::min(all.from, to.value_or(kNever))),
           to.value_or(std::max(all.to, from.value_or(-kNever)))},
          std::min(asked == 0 ? kDefaultBuckets : asked, std::clamp(allowed, kLeastBuckets, kMaxBuckets)),
          smoothing};
}

}  // namespace

void answer_chart(const http::Query& query, Reply& reply) {
  std::vector<ChartLine> lines = find_lines(reply.catalog().table(), query);
  const Viewport viewport = read_viewport(query, lines);
  std::string range;
  append_short(range, viewport.shown.from, false);
  append_short(range, viewport.shown.to, false);
  reply << R"({"range":[)" << std::string_view(range).substr(1) << R"(],"lines":[)";
  reply.finish_with([all = std::move(lines), viewport, is_grouped = !query.get("group").empty(),
                     next = std::size_t{0}](std::string& piece) mutable {
    if (next == all.size()) {
      piece += "]}\n";
      return false;
    }
    const ChartLine& line = all[next];
    piece += fmt::format(R"({}{{"name":{},"runs":{},"points":[)", next++ == 0 ? "" : ",",
                         json_string(line.name), line.runs.size());
    is_grouped ? append_mean_line(piece, line.runs, viewport)
               : append_run_line(piece, line.runs.front(), viewport);
    piece += "]}";
    return true;
  });
}

}  // namespace tbhub::agent::data
