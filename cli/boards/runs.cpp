// tbhub runs, and tbhub export.

#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/boards/commands.hpp"
#include "cli/boards/lookup.hpp"
#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

constexpr const char* kWhereHelp = "Only runs for which this holds, such as 'lr < 0.01 and val/acc > 0.9'";

struct RunChoice {
  std::string board;
  Strings runs;
  std::string where;
};

struct RunsOptions : RunChoice {
  std::string sort;
  std::string order;
  Strings columns;
  int limit = 0;
  bool is_csv = false;
};

struct ExportOptions : RunChoice {
  Strings tags;
  std::string format;
  bool has_superseded = false;
};

std::string query_fields(std::string_view name, const Strings& values) {
  std::string text;
  for (const std::string& value : values) text += fmt::format("&{}={}", name, http::percent_encode(value));
  return text;
}

/// A board's routes for its runs.
class BoardRuns {
 public:
  BoardRuns(const ClientOptions& options, const RunChoice& choice)
      : client_(options),
        path_("/tensorboards/" + find_board_id(client_, choice.board)),
        query_("where=" + http::percent_encode(choice.where) + query_fields("run", choice.runs)) {}

  /// Waits for as long as the board takes to wake and to index its logs.
  [[nodiscard]] Json get(std::string_view route, std::string_view fields) const {
    std::string text;
    download(route, fields, [&text](std::string_view bytes) { text += bytes; });
    return parse_json(text);
  }

  void print_as_it_comes(std::string_view route, std::string_view fields) const {
    // A file gets the exact bytes, but nobody's names may drive a terminal.
    const bool is_terminal = isatty(STDOUT_FILENO) != 0;
    LineSplitter lines(kMiB);
    download(route, fields, [&](std::string_view bytes) {
      if (is_terminal) return static_cast<void>(std::ranges::for_each(lines.feed(bytes), print));
      if (!std::cout.write(std::to_address(bytes.begin()), std::ssize(bytes)).flush())
        throw_errno("cannot write the output");
    });
  }

 private:
  void download(std::string_view route, std::string_view fields,
                const std::function<void(std::string_view)>& take) const {
    while (!try_download(fmt::format("{}/{}?{}{}", path_, route, query_, fields), take))
      say("The board is still indexing its logs.");
    const Json reply = client_.get(path_ + "/sources");
    for (const Json& source : reply.at("sources")) {
      if (source.at("state") == "error" || source.at("state") == "empty")
        say("Warning: " + text_of(source.at("message")));
    }
  }

  [[nodiscard]] bool try_download(const std::string& path,
                                  const std::function<void(std::string_view)>& take) const try {
    client_.download(path, take);
    return true;
  } catch (const Error& error) {
    // This code comes only in place of an answer, and never within one.
    if (error.code() != Code::DeadlineExceeded) throw;
    return false;
  }

  Client client_;
  std::string path_;
  std::string query_;
};

/// Returns a value of a metric's column, with its step if it is an extreme.
std::string metric_text(const Json& run, const Json& column, std::string statistic) {
  const Json metric = run.at("metrics").value(text_of(column.at("name")), Json());
  if (metric.is_null()) return "";
  if (statistic.starts_with("best"))
    statistic.replace(0, 4, column.at("higherIsBetter") == true ? "max" : "min");
  if (statistic.ends_with("_step")) statistic.replace(statistic.find('_'), 2, "S");
  const Json& value = metric.at(statistic);
  const bool has_step = (statistic == "min" || statistic == "max") && !value.is_null();
  return short_text(value) + (has_step ? " at " + text_of(metric.at(statistic + "Step")) : "");
}

std::string flags_text(const Json& run) {
  Strings flags = run.at("flags");
  if (run.contains("nonFinite")) flags.front() = non_finite_text(run.at("nonFinite"));
  return join(flags, "; ");
}

void print_runs(const Json& reply) {
  using CellText = std::function<std::string(const Json& run)>;
  std::vector<std::pair<std::string, CellText>> columns{
      {"RUN", [](const Json& run) { return text_of(run.at("name")); }}};
  for (const Json& column : reply.at("columns")) {
    const std::string name = column.value("name", "");
    if (column.at("kind") == "hparam")
      columns.emplace_back(column.at("key"), [name](const Json& run) {
        return short_text(run.at("hparams").value(name, Json()));
      });
    if (column.at("kind") != "metric") continue;
    columns.emplace_back(column.at("key"), [&column](const Json& run) {
      return metric_text(run, column, column.at("statistic"));
    });
    if (column != reply.at("sort") || column.at("statistic") != "last") continue;
    columns.emplace_back(fmt::format("{}({})", column.at("higherIsBetter") == true ? "max" : "min", name),
                         [&column](const Json& run) { return metric_text(run, column, "best"); });
  }
  columns.emplace_back("STEP", [](const Json& run) { return short_text(run.at("lastStep")); });
  columns.emplace_back("WROTE", [](const Json& run) { return age_of(run.at("lastWrite")); });
  columns.emplace_back("FLAGS", flags_text);
  std::vector<Strings> rows(reply.at("runs").size() + 1);
  for (const auto& [title, text] : columns) {
    rows.front().push_back(title);
    for (std::size_t i = 1; i < rows.size(); ++i) rows[i].push_back(text(reply.at("runs")[i - 1]));
  }
  print_table(rows);
}

void show_runs(const ClientOptions& options, const RunsOptions& runs) {
  const BoardRuns board(options, runs);
  const std::string fields = fmt::format("&sort={}&order={}&limit={}{}", http::percent_encode(runs.sort),
                                         runs.order, runs.limit, query_fields("column", runs.columns));
  if (runs.is_csv) return board.print_as_it_comes("runs", fields + "&format=csv");
  if (options.json) return print_json(board.get("runs", fields));
  const Json reply = board.get("runs", fields + "&brief=true");
  if (reply.at("runs").empty())
    return say(runs.where.empty() ? "The board has no runs yet." : "No run matches.");
  print_runs(reply);
  if (reply.at("sort").at("kind") == "metric" && runs.order.empty()) {
    const bool is_descending = reply.at("order") == "desc";
    say(fmt::format("The {} {} comes first; --{} turns that round.", is_descending ? "highest" : "lowest",
                    text_of(reply.at("sort").at("key")), is_descending ? "lowest" : "highest"));
  }
}

void declare_run_choice(Subcommand& command, RunChoice& choice) {
  command.option("board", choice.board, kBoardHelp).required();
  command.option("--run", choice.runs, "Only runs with this name; may be repeated")
      .value_name("GLOB")
      .one_value_each();
  command.option("--where", choice.where, kWhereHelp).value_name("EXPR");
}

void declare_runs(Subcommand& program) {
  Subcommand command =
      program.add_client_command("runs", "List a board's runs with their hyperparameters and metrics");
  auto& runs = command.variable<RunsOptions>();
  declare_run_choice(command, runs);
  command
      .option("--sort", runs.sort,
              "Put the best first, by a tag's last value, 'min(TAG)', 'max(TAG)' or a hyperparameter")
      .value_name("TAG");
  command.flag("--lowest", [&runs] { runs.order = "asc"; }, "Put the lowest first").needs("--sort");
  command.flag(
             "--highest", [&runs] { runs.order = "desc"; }, "Put the highest first")
      .needs("--sort")
      .excludes("--lowest");
  command.option("--column", runs.columns, "Show this column in place of the usual ones; may be repeated")
      .value_name("NAME")
      .one_value_each();
  command.option("-n,--limit", runs.limit, "Show only the first N runs").value_name("N").positive();
  command.flag("--csv", runs.is_csv, "Print CSV, with exact values and every column");
  command.on_run([&](const ClientOptions& options) { show_runs(options, runs); });
}

void declare_export(Subcommand& program) {
  Subcommand command = program.add_client_command("export", "Print every point of a board's scalars");
  auto& chosen = command.variable<ExportOptions>();
  declare_run_choice(command, chosen);
  command.option("--tag", chosen.tags, "Only this tag; may be repeated").value_name("GLOB").one_value_each();
  command.option("--format", chosen.format, "CSV unless given").one_of_any_case({"csv", "jsonl"});
  command.flag("--superseded", chosen.has_superseded,
               "Add the points that a resume replaced, and a column that marks them");
  command.on_run([&](const ClientOptions& options) {
    BoardRuns(options, chosen)
        .print_as_it_comes("scalars",
                           fmt::format("&format={}&superseded={}{}",
                                       chosen.format.empty() && options.json ? "jsonl" : chosen.format,
                                       chosen.has_superseded, query_fields("tag", chosen.tags)));
  });
}

}  // namespace

void add_runs_commands(Subcommand& program) {
  declare_runs(program);
  declare_export(program);
}

}  // namespace tbhub::cli
