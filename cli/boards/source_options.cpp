#include "cli/boards/source_options.hpp"

#include <glob.h>
#include <nlohmann/json.hpp>

#include "cli/boards/lookup.hpp"
#include "cli/client/arguments.hpp"
#include "cli/client/path_typos.hpp"
#include "cli/client/terminal.hpp"
#include "cli/experiments/lookup.hpp"

namespace tbhub::cli {
namespace {

bool matches_anything(const std::string& pattern) {
  glob_t found{};
  const bool any =
      glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0;  // NOLINT(concurrency-mt-unsafe): one thread
  globfree(&found);
  return any;
}

[[noreturn]] void throw_typo(std::string_view explanation) {
  throw Error(Code::NotFound, "{}\nIf it is a folder that is yet to be made, add --allow-missing.",
              explanation);
}

/// Builds the lists of a request from what was typed.
struct SourceReader {
  const Client& client;
  bool allow_missing;
  Json sources = Json::array();
  std::vector<int> experiment_ids;

  void add_place(const std::string& place) {
    const std::optional<std::string> typo = allow_missing ? std::nullopt : explain_typo(client, place);
    if (typo) throw_typo(*typo);
    sources.push_back(source_object(place));
  }

  /// Reads a name, or IDs with commas between them.
  void add_experiments(const std::string& reference) {
    const bool are_ids =
        !reference.empty() && reference.find_first_not_of("0123456789,") == std::string::npos;
    for (const std::string_view one :
         are_ids ? split(reference, ',') : std::vector<std::string_view>{reference})
      experiment_ids.push_back(find_experiment_id(client, std::string(one)));
  }

  /// An argument that exists as a path is one, because run folders have names like `lr=0.1`.
  void add_argument(const std::string& argument) {
    const bool is_path = exists_here(argument) || matches_anything(argument);
    if (parse_integer(argument)) {
      if (!is_path) return add_experiments(argument);
      throw Error(Code::InvalidArgument,
                  "{0} could be a folder or an experiment; write ./{0} or --experiment {0}", argument);
    }
    if (is_path || argument.empty()) return add_place(argument);
    if (!contains(argument, '/')) {
      if (const std::optional<int> id = experiment_id_by_name(client, argument))
        return experiment_ids.push_back(*id);
      if (!allow_missing && has_board_named(client, argument)) {
        throw_typo(
            fmt::format("{0} is a board, and `tbhub start` takes folders; did you mean `tbhub open {1}` or "
                        "`tbhub restart {1}`?",
                        quote(argument), shell_word(argument)));
      }
      if (const std::optional<std::string> meant =
              allow_missing ? std::nullopt : similar_experiment_name(client, argument))
        throw_typo(fmt::format("{} is no folder and no experiment; did you mean the experiment {}?",
                               quote(argument), quote(*meant)));
    }
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos || equals == 0 || equals > argument.find('/')) return add_place(argument);
    add_place(argument.substr(equals + 1));
    sources.back()["name"] = argument.substr(0, equals);
  }
};

}  // namespace

void add_source_options(Subcommand& command, SourceOptions& options) {
  command.option("source", options.sources,
                 "A folder of runs, a store's URI, a quoted glob, NAME= one of those, or an experiment");
  command.option("--logdir", options.logdirs, "A folder, as TensorBoard spells it")
      .value_name("PATH")
      .one_value_each();
  command
      .option("-e,--experiment", options.experiments, "An experiment's name or ID, with its later trials too")
      .value_name("NAME")
      .one_value_each();
  command.option("-t,--trial,--trial-ids", options.trial_ids, "Trials, of any experiments")
      .value_name("ID")
      .comma_separated();
  command.option("--top", options.top, "Only each experiment's N best trials")
      .value_name("N")
      .between(1, 10000);
  command.option("--by", options.top_metric, "The metric for --top; the searcher's unless given")
      .value_name("METRIC")
      .needs("--top");
  const auto prefer = [&options](bool smaller) {
    return [&options, smaller] { options.smaller_is_better = smaller; };
  };
  command.flag("--lowest", prefer(true), "The lowest values are the best").needs("--top");
  command.flag("--highest", prefer(false), "The highest values are the best")
      .needs("--top")
      .excludes("--lowest");
  options.patterns.declare(command);
  command.flag("--allow-missing", options.allow_missing,
               "Wait for a missing folder, even if its name looks like a typo");
}

void require_sources(const SourceOptions& options) {
  if (options.sources.empty() && options.logdirs.empty() && options.experiments.empty() &&
      options.trial_ids.empty())
    throw_missing("a log folder, an experiment or a trial");
}

Json sources_request(const Client& client, const SourceOptions& options) {
  SourceReader reader{client, options.allow_missing};
  for (const std::string& experiment : options.experiments) reader.add_experiments(experiment);
  for (const std::string& argument : options.sources) reader.add_argument(argument);
  for (const std::string& logdir : options.logdirs) reader.add_place(logdir);
  Json request{{"sources", reader.sources},
               {"experimentIds", reader.experiment_ids},
               {"trialIds", options.trial_ids},
               {"include", options.patterns.include},
               {"exclude", options.patterns.exclude}};
  if (options.top > 0) request["top"]["count"] = options.top;
  if (!options.top_metric.empty()) request["top"]["metric"] = options.top_metric;
  if (options.smaller_is_better) request["top"]["smallerIsBetter"] = *options.smaller_is_better;
  return request;
}

void say_remarks(const Json& reply) {
  for (const Json& note : reply.at("notes")) say("Note: " + note.get<std::string>());
  for (const Json& warning : reply.at("sourceWarnings")) say("Warning: " + warning.get<std::string>());
}

}  // namespace tbhub::cli
