#include "agent/index/runs/columns.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "agent/index/query/writers.hpp"
#include "common/base/error.hpp"
#include "common/base/overloaded.hpp"
#include "common/base/text.hpp"
#include "common/events/metric_names.hpp"

namespace tbhub::agent::data {
namespace {

using ColumnKind = TableColumn::Kind;
using Statistic = TableColumn::Statistic;

/// These are in the order of their enums.
constexpr std::array<std::string_view, 4> kOwnColumns{"run", "flags", "last_step", "last_write"};
constexpr std::array<std::string_view, 9> kStatistics{"last",     "last_step", "min",       "min_step", "max",
                                                      "max_step", "best",      "best_step", "count"};
constexpr std::string_view kHparamsPrefix = "hparams.";
constexpr std::size_t kUsualMetrics = 3;
constexpr std::size_t kUsualHparams = 5;

Cell step_of(const ScalarPoint& point) { return point ? Cell(point.step()) : Cell(); }

Cell metric_cell(const TableColumn& column, const MetricOverview& metric) {
  const ScalarPoint& best = column.is_higher_better ? metric.highest : metric.lowest;
  const std::array points{metric.last, metric.lowest, metric.highest, best};
  if (column.statistic == Statistic::Count) return static_cast<std::int64_t>(metric.count);
  // Each value in the enum is followed by its step.
  const auto position = static_cast<std::size_t>(column.statistic);
  return position % 2 == 0 ? cell_of(points.at(position / 2)) : step_of(points.at(position / 2));
}

std::string_view flags_of(const RunOverview& run) {
  if (run.diverged() == nullptr) return run.has_superseded_points ? "superseded" : "";
  return run.has_superseded_points ? "nan superseded" : "nan";
}

[[noreturn]] void throw_unknown(std::string_view kind, std::string_view name,
                                std::vector<std::string_view> known) {
  if (known.empty())
    throw Error(Code::InvalidArgument, "no run has the {} {}, or any other yet", kind, quote(name));
  throw Error(Code::InvalidArgument, "no run has the {} {}; the nearest are {}", kind, quote(name),
              list_nearest(name, std::move(known)));
}

std::vector<std::string_view> hparam_names(const RunTable& table) {
  std::vector<std::string_view> names;
  names.reserve(table.hparams.size());
  for (const auto& [name, varies] : table.hparams) names.push_back(name);
  return names;
}

/// Reads `min(TAG)` or `hparams.NAME`. Returns nothing for a key of neither form.
std::optional<TableColumn> find_qualified(const RunTable& table, std::string_view key) {
  const std::size_t open = key.find('(');
  if (const std::optional<Statistic> statistic = statistic_named(key.substr(0, open));
      statistic && key.ends_with(')'))
    return TableColumn::of_metric(find_tag(table, key.substr(open + 1, key.size() - open - 2)), *statistic);
  if (!key.starts_with(kHparamsPrefix)) return std::nullopt;
  key.remove_prefix(kHparamsPrefix.size());
  const auto found = table.hparams.find(key);
  if (found == table.hparams.end()) throw_unknown("hyperparameter", key, hparam_names(table));
  return TableColumn{ColumnKind::Hyperparameter, found->first};
}

/// Whether a bare name would be read as another column.
bool needs_qualifying(const RunTable& table, std::string_view name) {
  return name.empty() || contains(kOwnColumns, name) || name.starts_with(kHparamsPrefix) ||
         (name.ends_with(')') && statistic_named(name.substr(0, name.find('(')))) ||
         (table.tags.contains(name) && table.hparams.contains(name));
}

struct SortKey {
  enum class Class : std::uint8_t { Number, Truth, Text, NotANumber, Missing };
  Class of = Class::Missing;
  long double number = 0;
  std::string_view text;
};

SortKey sort_key_of(const TableColumn& column, const RunRow& row) {
  using enum SortKey::Class;
  const Cell cell = column.cell(row);
  if (const std::optional<long double> number =
          column.kind == ColumnKind::Name ? std::nullopt : number_in(cell)) {
    // A loss of minus infinity does not make the best run.
    const bool is_ranked = column.kind == ColumnKind::Metric ? std::isfinite(*number) : !std::isnan(*number);
    return is_ranked ? SortKey{Number, *number} : SortKey{NotANumber};
  }
  if (const bool* truth = std::get_if<bool>(&cell)) return {Truth, *truth ? 1.0L : 0.0L};
  const auto* text = std::get_if<std::string_view>(&cell);
  return text == nullptr || text->empty() ? SortKey() : SortKey{Text, 0, *text};
}

}  // namespace

std::string_view to_string(Statistic statistic) {
  return kStatistics.at(static_cast<std::size_t>(statistic));
}

std::optional<Statistic> statistic_named(std::string_view name) {
  const auto* found = std::ranges::find(kStatistics, name);
  return found == kStatistics.end() ? std::nullopt
                                    : std::optional(static_cast<Statistic>(found - kStatistics.begin()));
}

Cell cell_of(const ScalarPoint& point) {
  if (!point) return {};
  return point.chunk->with_number_type(
      [&point]<class Number>(Number /*zero*/) { return Cell(point.chunk->stored<Number>(point.index)); });
}

Cell cell_of(const events::Hyperparameter& value) {
  // An hparams record has only doubles, and a batch size should not show as 32.0.
  const auto of_number = [](double number) {
    const bool is_whole = std::abs(number) < 0x1p53 && number == std::floor(number);
    return is_whole ? Cell(static_cast<std::int64_t>(number)) : Cell(number);
  };
  return std::visit(Overloaded{of_number, [](bool truth) { return Cell(truth); },
                               [](const std::string& text) { return Cell(std::string_view(text)); }},
                    value);
}

std::optional<long double> number_in(const Cell& cell) {
  using Result = std::optional<long double>;
  const auto of_text = [](std::string_view text) -> Result {
    if (const std::optional<std::int64_t> integer = parse_integer(text)) return *integer;
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? Result(number) : std::nullopt;
  };
  return std::visit(
      Overloaded{of_text, [](std::monostate /*none*/) { return Result(); },
                 [](bool /*truth*/) { return Result(); }, [](auto number) { return Result(number); }},
      cell);
}

TableColumn TableColumn::of_metric(std::string_view tag, Statistic statistic) {
  return {Kind::Metric, tag, statistic, events::is_higher_better(tag)};
}

Cell TableColumn::cell(const RunRow& row) const {
  switch (kind) {
    case Kind::Name:
      return row.name;
    case Kind::Flags:
      return flags_of(*row.overview);
    case Kind::LastStep:
      return row.overview->last_step ? Cell(*row.overview->last_step) : Cell();
    case Kind::LastWrite:
      return row.overview->last_time;
    case Kind::Hyperparameter: {
      const auto found = row.hparams->find(name);
      return found == row.hparams->end() ? Cell() : cell_of(found->second);
    }
    case Kind::Metric:
      break;
  }
  const MetricOverview* metric = row.overview->find(name);
  return metric == nullptr ? Cell() : metric_cell(*this, *metric);
}

std::string TableColumn::key(const RunTable& table) const {
  if (kind < Kind::Hyperparameter) return std::string(kOwnColumns.at(static_cast<std::size_t>(kind)));
  if (statistic == Statistic::Last && !needs_qualifying(table, name)) return std::string(name);
  return kind == Kind::Metric ? fmt::format("{}({})", to_string(statistic), name)
                              : fmt::format("{}{}", kHparamsPrefix, name);
}

bool TableColumn::prefers_descending() const {
  const bool is_value =
      kind == Kind::Metric && statistic != Statistic::Count && static_cast<int>(statistic) % 2 == 0;
  return kind == Kind::LastWrite || (is_value && is_higher_better);
}

std::string_view find_tag(const RunTable& table, std::string_view tag) {
  const auto found = table.tags.find(tag);
  if (found == table.tags.end()) throw_unknown("tag", tag, table.tags_by_prominence);
  return *found;
}

TableColumn find_column(const RunTable& table, std::string_view key) {
  if (const auto* own = std::ranges::find(kOwnColumns, key); own != kOwnColumns.end())
    return {static_cast<ColumnKind>(own - kOwnColumns.begin())};
  if (const std::optional<TableColumn> qualified = find_qualified(table, key)) return *qualified;
  const auto tag = table.tags.find(key);
  const auto hparam = table.hparams.find(key);
  if (tag != table.tags.end() && hparam != table.hparams.end()) {
    throw Error(Code::InvalidArgument, "{} is both a hyperparameter and a tag; write {} or {}", quote(key),
                quote(fmt::format("{}{}", kHparamsPrefix, key)), quote(fmt::format("last({})", key)));
  }
  if (tag != table.tags.end()) return TableColumn::of_metric(*tag);
  if (hparam != table.hparams.end()) return {ColumnKind::Hyperparameter, hparam->first};
  // Most people would call the first column this.
  if (key == "name") return {};
  std::vector<std::string_view> known = hparam_names(table);
  known.insert(known.end(), table.tags_by_prominence.begin(), table.tags_by_prominence.end());
  known.insert(known.end(), kOwnColumns.begin(), kOwnColumns.end());
  throw_unknown("column", key, std::move(known));
}

TableColumns usual_columns(const RunTable& table, const TableColumns& wanted) {
  TableColumns columns;
  const auto add = [&columns](const TableColumn& column) {
    if (column.kind >= ColumnKind::Hyperparameter && !contains(columns, column)) columns.push_back(column);
  };
  for (const std::string_view tag : table.tags_by_prominence) {
    if (columns.size() == kUsualMetrics) break;
    add(TableColumn::of_metric(tag));
  }
  const std::size_t most = columns.size() + kUsualHparams;
  for (const auto& [name, varies] : table.hparams) {
    if (varies && !events::names_run(name) && columns.size() < most) add({ColumnKind::Hyperparameter, name});
  }
  // A column that is not usual comes first, where it cannot be missed.
  const auto usual = std::ssize(columns);
  std::ranges::for_each(wanted, add);
  std::ranges::rotate(columns, columns.begin() + usual);
  return columns;
}

TableColumns all_columns(const RunTable& table) {
  using enum TableColumn::Statistic;
  TableColumns columns;
  for (const auto& [name, varies] : table.hparams) columns.push_back({ColumnKind::Hyperparameter, name});
  for (const std::string_view tag : table.tags_by_prominence) {
    TableColumn column = TableColumn::of_metric(tag);
    for (const Statistic statistic : {Last, LastStep, Min, MinStep, Max, MaxStep}) {
      column.statistic = statistic;
      columns.push_back(column);
    }
  }
  return columns;
}

void sort_rows(RunRows& rows, const TableColumn& column, bool is_descending) {
  std::vector<std::pair<SortKey, const RunRow*>> keyed;
  keyed.reserve(rows.size());
  for (const RunRow* row : rows) keyed.emplace_back(sort_key_of(column, *row), row);
  const auto precedes = [is_descending](const SortKey& a, const SortKey& b) {
    if (a.of != b.of) return a.of < b.of;
    const auto& [first, second] = is_descending ? std::tie(b, a) : std::tie(a, b);
    return a.of == SortKey::Class::Text ? comes_before(first.text, second.text)
                                        : first.number < second.number;
  };
  std::ranges::stable_sort(keyed, precedes, [](const auto& entry) -> const SortKey& { return entry.first; });
  std::ranges::transform(keyed, rows.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace tbhub::agent::data
