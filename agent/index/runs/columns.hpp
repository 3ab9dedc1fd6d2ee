#pragma once

#include <variant>

#include "agent/index/runs/table.hpp"

namespace tbhub::agent::data {

/// A run's value in one column. The first alternative means that it has none.
using Cell = std::variant<std::monostate, std::int64_t, float, double, bool, std::string_view>;

/// What a user can show, sort by and filter on.
struct TableColumn {
  enum class Kind : std::uint8_t { Name, Flags, LastStep, LastWrite, Hyperparameter, Metric };
  enum class Statistic : std::uint8_t { Last, LastStep, Min, MinStep, Max, MaxStep, Best, BestStep, Count };

  Kind kind = Kind::Name;
  /// A hyperparameter's name or a metric's tag.
  std::string_view name;
  Statistic statistic = Statistic::Last;
  bool is_higher_better = false;

  static TableColumn of_metric(std::string_view tag, Statistic statistic = Statistic::Last);

  [[nodiscard]] Cell cell(const RunRow& row) const;
  /// Returns the shortest text by which `find_column` finds this column.
  [[nodiscard]] std::string key(const RunTable& table) const;
  /// Whether the best run, or the one that wrote last, has the highest value.
  [[nodiscard]] bool prefers_descending() const;
  bool operator==(const TableColumn&) const = default;
};
using TableColumns = std::vector<TableColumn>;

std::string_view to_string(TableColumn::Statistic statistic);
std::optional<TableColumn::Statistic> statistic_named(std::string_view name);

/// Both throw an error that names the nearest ones, or that says what is ambiguous.
TableColumn find_column(const RunTable& table, std::string_view key);
std::string_view find_tag(const RunTable& table, std::string_view tag);

/// Returns the few columns that a person would look at first. `wanted` are among them.
TableColumns usual_columns(const RunTable& table, const TableColumns& wanted);
/// Returns every hyperparameter, and each metric's last, least and greatest value with their steps.
TableColumns all_columns(const RunTable& table);

Cell cell_of(const ScalarPoint& point);
Cell cell_of(const events::Hyperparameter& value);
/// Returns the number that a cell holds. A text counts if it spells one, as some writers log only text.
std::optional<long double> number_in(const Cell& cell);

/// Numbers come before truth values and those before text. Runs whose value is NaN or missing come last in
/// either direction.
void sort_rows(RunRows& rows, const TableColumn& column, bool is_descending);

}  // namespace tbhub::agent::data
