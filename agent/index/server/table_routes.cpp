// The table of runs, and the names of its columns.

#include <nlohmann/json.hpp>

#include "agent/index/server/choice.hpp"
#include "agent/index/server/data_routes.hpp"
#include "agent/index/server/printing.hpp"
#include "common/http/page.hpp"

namespace tbhub::agent::data {
namespace {

constexpr std::size_t kMaxChosenColumns = 200;

/// What a reply has of each run.
struct RunFields {
  /// Without these, it has every hyperparameter and metric.
  std::optional<std::set<std::string_view>> hparams;
  std::optional<std::set<std::string_view>> tags;

  void narrow_to(const TableColumns& columns) {
    hparams.emplace();
    tags.emplace();
    for (const TableColumn& column : columns) {
      if (column.kind == TableColumn::Kind::Hyperparameter) hparams->insert(column.name);
      if (column.kind == TableColumn::Kind::Metric) tags->insert(column.name);
    }
  }
};

void append_member(std::string& text, std::string_view name, const Cell& value) {
  text.append(text.ends_with('{') ? "" : ",").append(json_string(name)).append(":");
  append_cell(text, value, Syntax::Json);
}

void append_metric(std::string& text, const MetricOverview& metric) {
  text.append(text.ends_with('{') ? "" : ",").append(json_string(metric.tag)).append(":{");
  for (const auto& [name, point] :
       {std::pair("last", metric.last), {"min", metric.lowest}, {"max", metric.highest}}) {
    text.append("\"").append(name).append("\":");
    append_cell(text, cell_of(point), Syntax::Json);
    text += fmt::format(R"(,"{}Step":{},)", name, point ? std::to_string(point.step()) : "null");
  }
  if (metric.non_finite) text += fmt::format(R"("nonFiniteStep":{},)", metric.non_finite.step());
  text += fmt::format(R"("count":{}}})", metric.count);
}

void append_run_object(std::string& text, const RunRow& row, const RunFields& fields) {
  const RunOverview& run = *row.overview;
  text += "{";
  append_member(text, "name", row.name);
  const Cell flags = TableColumn{TableColumn::Kind::Flags}.cell(row);
  text += R"(,"flags":)" + dump_json(split(std::get<std::string_view>(flags), ' '));
  if (const MetricOverview* diverged = run.diverged()) {
    text += R"(,"nonFinite":{)";
    append_member(text, "metric", diverged->tag);
    append_member(text, "step", diverged->non_finite.step());
    append_member(text, "value", cell_of(diverged->non_finite));
    text += "}";
  }
  append_member(text, "lastStep", TableColumn{TableColumn::Kind::LastStep}.cell(row));
  text += fmt::format(R"(,"lastWrite":"{}","hparams":{{)", format_wall_time(run.last_time));
  for (const auto& [name, value] : *row.hparams) {
    if (!fields.hparams || fields.hparams->contains(name)) append_member(text, name, cell_of(value));
  }
  text += R"(},"metrics":{)";
  for (const MetricOverview& metric : run.metrics) {
    if (!fields.tags || fields.tags->contains(metric.tag)) append_metric(text, metric);
  }
  text += "}}";
}

Json column_object(const RunTable& table, const TableColumn& column) {
  Json object{{"key", column.key(table)}, {"kind", "run"}};
  if (column.kind == TableColumn::Kind::Hyperparameter)
    object.update({{"kind", "hparam"}, {"name", column.name}});
  if (column.kind == TableColumn::Kind::Metric) {
    object.update({{"kind", "metric"},
                   {"name", column.name},
                   {"statistic", to_string(column.statistic)},
                   {"higherIsBetter", column.is_higher_better}});
  }
  return object;
}

void add_csv_table(Reply& reply, RunRows rows, TableColumns columns) {
  using enum TableColumn::Kind;
  std::erase_if(columns, [](const TableColumn& column) { return column.kind < Hyperparameter; });
  columns.insert(columns.begin(), {{Name}, {Flags}, {LastStep}, {LastWrite}});
  reply.content_type = "text/csv; charset=utf-8";
  reply.file_name = "runs.csv";
  for (const TableColumn& column : columns)
    reply << csv_text(column.key(reply.catalog().table())) << (&column == &columns.back() ? "\n" : ",");
  if (rows.empty()) return;
  reply.finish_with(
      [all = std::move(rows), shown = std::move(columns), next = std::size_t{0}](std::string& piece) mutable {
        for (const TableColumn& column : shown) {
          if (column.kind == LastWrite) {
            piece += format_wall_time(all[next]->overview->last_time);
          } else {
            append_cell(piece, column.cell(*all[next]), Syntax::Csv);
          }
          piece += &column == &shown.back() ? '\n' : ',';
        }
        return ++next < all.size();
      });
}

/// Returns whether the order is descending.
bool sort_as_asked(RunRows& rows, const TableColumn& column, const http::Query& query) {
  const std::size_t order = read_choice(query, "order", {"best", "asc", "desc"});
  const bool is_descending = order == 0 ? column.prefers_descending() : order == 2;
  // Runs that end on the same value, as accuracies often do, are ranked by the best that they reached.
  if (column.kind == TableColumn::Kind::Metric && column.statistic == TableColumn::Statistic::Last)
    sort_rows(rows, TableColumn::of_metric(column.name, TableColumn::Statistic::Best), is_descending);
  sort_rows(rows, column, is_descending);
  return is_descending;
}

TableColumns read_columns(const RunTable& table, const Strings& keys) {
  if (keys.size() > kMaxChosenColumns)
    throw Error(Code::InvalidArgument, "choose up to {} columns", kMaxChosenColumns);
  TableColumns columns;
  for (const std::string& key : keys) columns.push_back(find_column(table, key));
  return columns;
}

}  // namespace

void answer_run_table(const http::Query& query, Reply& reply) {
  const RunTable& table = reply.catalog().table();
  const bool is_csv = read_choice(query, "format", {"json", "csv"}) == 1;
  auto [rows, used] = choose_runs(table, query, UnknownRuns::Refused);
  const std::string sort = query.get("sort");
  const TableColumn sorted_by =
      with_field("sort", [&] { return sort.empty() ? TableColumn() : find_column(table, sort); });
  const bool is_descending = sort_as_asked(rows, sorted_by, query);
  used.insert(used.begin(), sorted_by);
  const http::Page page(query, rows.size());
  rows.resize(page.end);
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(page.begin));

  TableColumns columns = with_field("column", [&] { return read_columns(table, query.all("column")); });
  const bool is_narrowed = !columns.empty() || query.flag("brief");
  if (columns.empty()) columns = is_csv && !is_narrowed ? all_columns(table) : usual_columns(table, used);
  if (is_csv) return add_csv_table(reply, std::move(rows), std::move(columns));

  Json head{{"pagination", page.pagination()},
            {"columns", Json::array()},
            {"sort", column_object(table, sorted_by)},
            {"order", is_descending ? "desc" : "asc"},
            {"isStale", reply.catalog().completeness.is_stale},
            {"changeTime", format_time(reply.catalog().made_at)}};
  for (const TableColumn& column : columns) head["columns"].push_back(column_object(table, column));
  std::string text = dump_json(head);
  text.back() = ',';
  reply << text << R"("runs":[)";
  RunFields fields;
  if (is_narrowed) fields.narrow_to(columns);
  reply.finish_with([all = std::move(rows), fields, next = std::size_t{0}](std::string& piece) mutable {
    if (next == all.size()) {
      piece += "]}\n";
      return false;
    }
    if (next > 0) piece += ',';
    append_run_object(piece, *all[next++], fields);
    return true;
  });
}

void answer_columns(const http::Query& query, Reply& reply) {
  const RunTable& table = reply.catalog().table();
  const std::size_t kind = read_choice(query, "kind", {"all", "metric", "hparam"});
  const std::string search = lower(query.get("search"));
  const auto is_found = [&search, words = split(search, ' ')](std::string_view name) {
    const std::string text = search.empty() ? "" : lower(name);
    return std::ranges::all_of(
        words, [&text](std::string_view word) { return text.find(word) != std::string::npos; });
  };
  TableColumns found;
  const auto add_hparams = [&](bool that_vary) {
    for (const auto& [name, varies] : table.hparams) {
      if (kind != 1 && varies == that_vary && is_found(name))
        found.push_back({TableColumn::Kind::Hyperparameter, name});
    }
  };
  add_hparams(true);
  for (const std::string_view tag : table.tags_by_prominence) {
    if (kind != 2 && is_found(tag)) found.push_back({TableColumn::Kind::Metric, tag});
  }
  add_hparams(false);
  const http::Page page(query, found.size());
  Json columns = Json::array();
  for (const TableColumn& column : std::span(found).subspan(page.begin, page.end - page.begin))
    columns.push_back(column_object(
        table, column.kind == TableColumn::Kind::Metric ? TableColumn::of_metric(column.name) : column));
  reply << dump_json({{"columns", columns}, {"pagination", page.pagination()}}) << "\n";
}

}  // namespace tbhub::agent::data
