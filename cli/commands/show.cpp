// list, logs, config and sources: the commands that only look.

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/commands.hpp"

namespace tbhub::cli {
namespace {

std::string state_of(const Json& board) {
  if (board.at("asleep")) return "asleep";
  if (has(board, "exitReason")) return board.at("exitReason");
  const std::string state = board.at("state");
  return lower(state.substr(state.find('_') + 1));
}

std::string age_of(const Json& time) {
  const Duration age =
      std::max(now() - parse_time(time.get<std::string>()).value_or(now()), Duration::zero());
  if (age >= 48h) return fmt::format("{}d ago", age / 24h);
  if (age >= 2h) return fmt::format("{}h ago", age / 1h);
  return age >= 2min ? fmt::format("{}m ago", age / 1min) : fmt::format("{}s ago", age / 1s);
}

}  // namespace

void list_boards(const ClientOptions& options, bool everyones) {
  const Client client(options);
  const std::string me = client.get("/me").at("user").at("username");
  const Json reply =
      client.get(everyones ? "/tensorboards" : "/tensorboards?users=" + http::percent_encode(me));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"ID", "NAME", "OWNER", "STATE", "AGENT", "USED", "SHOWS"}};
  for (const Json& board : reply.at("tensorboards")) {
    std::string shows = board.at("description");
    if (has(board, "waitReason")) shows += fmt::format(" ({})", board.at("waitReason").get<std::string>());
    rows.push_back({board.at("id").get<std::string>().substr(0, 8), board.at("name"), board.at("username"),
                    state_of(board), !has(board, "exitReason") ? board.at("agentId") : "",
                    age_of(board.at("lastActivity")), shows});
  }
  rows.size() > 1 ? print_table(rows) : say("No boards yet. Start one with `tbhub start PATH`.");
}

void show_logs(const ClientOptions& options, const std::string& board, const LogOptions& log) {
  const Client client(options);
  client.read_log(
      client.board_id(board), fmt::format("follow={}&tail={}", log.follow, log.tail), [&](const Json& line) {
        print(options.json ? dump_json(line) : std::string(trim(line.at("message").get<std::string>())));
        return true;
      });
}

void show_config(const ClientOptions& options, const std::string& board) {
  const Client client(options);
  const Json config = client.get("/tensorboards/" + client.board_id(board)).at("config");
  options.json ? print_json(config) : print(dump_yaml(config));
}

void show_sources(const ClientOptions& options, const std::string& board) {
  const Client client(options);
  const Json reply = client.get("/tensorboards/" + client.board_id(board) + "/sources");
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"NAME", "URI", "STATE", "FILES", "SIZE", "SYNCED", "MESSAGE"}};
  for (const Json& source : reply.at("sources")) {
    rows.push_back({source.at("name"), source.at("uri"), source.at("state"), dump_json(source.at("files")),
                    format_size(source.at("bytes")),
                    source.at("lastSync").is_null() ? "" : age_of(source.at("lastSync")),
                    source.at("message")});
  }
  print_table(rows);
}

}  // namespace tbhub::cli
