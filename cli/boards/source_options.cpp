#include "cli/boards/source_options.hpp"

#include <glob.h>
#include <nlohmann/json.hpp>

#include "cli/client/arguments.hpp"
#include "cli/client/terminal.hpp"
#include "common/base/error.hpp"
#include "common/base/files.hpp"

namespace tbhub::cli {
namespace {

bool exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

bool matches_anything(const std::string& pattern) {
  glob_t found{};
  const bool any =
      glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0;  // NOLINT(concurrency-mt-unsafe): one thread
  globfree(&found);
  return any;
}

/// A path that exists is not a pattern, because run folders have names like `fold[1]`.
Json source_at(const std::string& place) {
  return {{"uri", absolute_uri(place)},
          {"glob", place.find_first_of("*?[") != std::string::npos && !exists(place)}};
}

/// Reads `NAME=URI` or a URI. An argument that exists as a path has no name, because run folders have names
/// like `lr=0.1`.
Json source_of(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  const bool named = equals != std::string::npos && equals > 0 && equals < argument.find('/') &&
                     !exists(argument) && !matches_anything(argument);
  if (!named) return source_at(argument);
  Json source = source_at(argument.substr(equals + 1));
  source["name"] = argument.substr(0, equals);
  return source;
}

}  // namespace

void add_source_options(Subcommand& command, SourceOptions& options) {
  command.option("source", options.sources,
                 "A folder of runs, a store's URI, a quoted glob, NAME= one of those, or an experiment's ID");
  command.option("--logdir", options.logdirs, "A folder, as TensorBoard spells it")
      .value_name("PATH")
      .one_value_each();
  command.option("-e,--experiment", options.experiment_ids, "An experiment, with its later trials too")
      .value_name("ID")
      .comma_separated()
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
  command.flag("--highest", prefer(false), "The highest are").needs("--top").excludes("--lowest");
  command.option("--include", options.include, "Only runs that match; may be repeated")
      .value_name("PATTERN")
      .one_value_each();
  command.option("--exclude", options.exclude, "No runs that match; may be repeated")
      .value_name("PATTERN")
      .one_value_each();
}

void require_sources(const SourceOptions& options) {
  if (options.sources.empty() && options.logdirs.empty() && options.experiment_ids.empty() &&
      options.trial_ids.empty())
    throw_missing("a log folder, an experiment or a trial");
}

Json sources_request(const SourceOptions& options) {
  Json request{{"sources", Json::array()},
               {"experimentIds", options.experiment_ids},
               {"trialIds", options.trial_ids},
               {"include", options.include},
               {"exclude", options.exclude}};
  for (const std::string& argument : options.sources) {
    const std::optional<std::int64_t> id = parse_integer(argument);
    if (id && exists(argument)) {
      throw Error(Code::InvalidArgument,
                  "{0} could be a folder or an experiment; write ./{0} or --experiment {0}", argument);
    }
    id ? request["experimentIds"].push_back(*id) : request["sources"].push_back(source_of(argument));
  }
  for (const std::string& logdir : options.logdirs) request["sources"].push_back(source_at(logdir));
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
