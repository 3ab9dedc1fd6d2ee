// tbhub sources, with its subcommands add and remove.

#include <nlohmann/json.hpp>

#include "cli/boards/commands.hpp"
#include "cli/boards/lookup.hpp"
#include "cli/boards/source_options.hpp"
#include "cli/client/arguments.hpp"
#include "cli/client/terminal.hpp"
#include "cli/experiments/lookup.hpp"

namespace tbhub::cli {
namespace {

std::string sources_path(const Client& client, const std::string& board) {
  return "/tensorboards/" + find_board_id(client, board) + "/sources";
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

void show_sources(const ClientOptions& options, const std::string& board) {
  const Client client(options);
  print_sources(options, client.get(sources_path(client, board)));
}

void add_sources(const ClientOptions& options, const std::string& board, const SourceOptions& sources) {
  const Client client(options);
  const Json reply = client.post(sources_path(client, board), sources_request(client, sources));
  say_remarks(reply);
  print_sources(options, reply);
}

/// Returns what the API takes for the source: its name, its URI, or an experiment's ID.
std::string source_meant(const Client& client, const Json& present, const std::string& reference) {
  const auto has = [&present](const char* field, const std::string& value) {
    return std::ranges::any_of(present, [&](const Json& source) { return source.at(field) == value; });
  };
  if (has("name", reference) || parse_integer(reference)) return reference;
  const std::string uri = absolute_uri(reference);
  const std::optional<int> experiment_id =
      has("uri", uri) ? std::nullopt : experiment_id_by_name(client, reference);
  return experiment_id ? std::to_string(*experiment_id) : uri;
}

void remove_sources(const ClientOptions& options, const std::string& board, const Strings& references) {
  const Client client(options);
  const std::string path = sources_path(client, board);
  const Json present = client.get(path).at("sources");
  Strings fields;
  for (const std::string& reference : references)
    fields.push_back("source=" + http::percent_encode(source_meant(client, present, reference)));
  print_sources(options, client.remove(path + "?" + join(fields, "&")));
}

}  // namespace

void add_sources_commands(Subcommand& program) {
  Subcommand group =
      program.add_client_command("sources", "Tell what a board found in each source, or change them");
  auto& board = group.variable<std::string>();
  group.option("board", board, kBoardHelp);
  group.on_run([&](const ClientOptions& options) {
    if (board.empty()) throw_missing("a board's name or ID");
    show_sources(options, board);
  });

  Subcommand add = group.add_client_command("add", "Add sources to a board, or give one other patterns");
  add.option("board", board, kBoardHelp).required();
  auto& added = add.variable<SourceOptions>();
  add_source_options(add, added);
  add.on_run([&](const ClientOptions& options) {
    require_sources(added);
    add_sources(options, board, added);
  });

  Subcommand remove =
      group.add_client_command("remove", "Take sources off a board; the logs are not touched");
  remove.option("board", board, kBoardHelp).required();
  const auto& removed =
      remove.argument<Strings>("source", "Its name, its path or URI, or an experiment's name or ID");
  remove.on_run([&](const ClientOptions& options) { remove_sources(options, board, removed); });
}

}  // namespace tbhub::cli
