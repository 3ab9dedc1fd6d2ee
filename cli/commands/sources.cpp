// sources, and the naming of sources that `start` shares with it.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <glob.h>
#include "cli/client/settings.hpp"
#include "cli/client/terminal.hpp"
#include "cli/commands/commands.hpp"
#include "common/base/error.hpp"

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

/// Run folders have names like `fold[1]`, so what exists is no pattern.
Json source_at(const std::string& place) {
  return {{"uri", absolute_uri(place)},
          {"glob", place.find_first_of("*?[") != std::string::npos && !exists(place)}};
}

/// `NAME=URI` or a URI. Run folders often have names like `lr=0.1`, so what exists is a path.
Json source_of(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  const bool named = equals != std::string::npos && equals > 0 && equals < argument.find('/') &&
                     !exists(argument) && !matches_anything(argument);
  if (!named) return source_at(argument);
  Json source = source_at(argument.substr(equals + 1));
  source["name"] = argument.substr(0, equals);
  return source;
}

std::string sources_path(const Client& client, const std::string& board) {
  return "/tensorboards/" + client.board_id(board) + "/sources";
}

void print_sources(const ClientOptions& options, const Json& reply) {
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{
      {"NAME", "URI", "STATE", "FILES", "SIZE", "SUPERSEDED", "SKIPPED", "SYNCED", "REQUESTS", "MESSAGE"}};
  for (const Json& source : reply.at("sources")) {
    std::string uri = source.at("uri");
    for (const char* kind : {"include", "exclude"}) {
      if (source.contains(kind))
        uri += fmt::format(" ({} {})", kind, join(source[kind].get<Strings>(), ", "));
    }
    rows.push_back({source.at("name"), uri, source.at("state"), dump_json(source.at("files")),
                    format_size(source.at("bytes")), dump_json(source.at("superseded")),
                    dump_json(source.at("skipped")),
                    source.at("lastSync").is_null() ? "" : age_of(source.at("lastSync")),
                    dump_json(source.at("requests")), source.at("message")});
  }
  print_table(rows);
}

}  // namespace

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

void show_sources(const ClientOptions& options, const std::string& board) {
  const Client client(options);
  print_sources(options, client.get(sources_path(client, board)));
}

void add_sources(const ClientOptions& options, const std::string& board, const SourceOptions& sources) {
  const Client client(options);
  const Json reply = client.post(sources_path(client, board), sources_request(sources));
  say_remarks(reply);
  print_sources(options, reply);
}

void remove_sources(const ClientOptions& options, const std::string& board, const Strings& references) {
  const Client client(options);
  const std::string path = sources_path(client, board);
  const Json present = client.get(path).at("sources");
  Strings fields;
  for (const std::string& reference : references) {
    const bool is_name =
        std::ranges::any_of(present, [&](const Json& source) { return source.at("name") == reference; });
    fields.push_back("source=" + http::percent_encode(is_name || parse_integer(reference)
                                                          ? reference
                                                          : absolute_uri(reference)));
  }
  print_sources(options, client.remove(path + "?" + join(fields, "&")));
}

}  // namespace tbhub::cli
