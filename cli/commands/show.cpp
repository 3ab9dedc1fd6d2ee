// list, logs and config: the commands that only look.

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/commands.hpp"

namespace tbhub::cli {
namespace {

std::string state_of(const Json& board) {
  if (board.at("asleep")) return "asleep";
  if (has(board, "exitReason")) return board.at("exitReason");
  return board.at("staleSince").is_null() ? plain_state(board) : "stale";
}

}  // namespace

void list_boards(const ClientOptions& options, bool everyones) {
  const Client client(options);
  const Json reply = client.get("/tensorboards" + client.owner_query(everyones));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"ID", "NAME", "OWNER", "STATE", "AGENT", "USED", "SHOWS"}};
  for (const Json& board : reply.at("tensorboards")) {
    std::string shows = board.at("description");
    if (has(board, "waitReason")) shows += fmt::format(" ({})", board.at("waitReason").get<std::string>());
    if (!board.at("staleSince").is_null()) {
      shows += fmt::format(" (stopped syncing {}: {})", age_of(board.at("staleSince")),
                           board.at("staleReason").get<std::string>());
    }
    rows.push_back({board.at("id").get<std::string>().substr(0, 8), board.at("name"), owner_of(board),
                    state_of(board), !has(board, "exitReason") ? board.at("agentId") : "",
                    age_of(board.at("lastActivity")), shows});
  }
  rows.size() > 1 ? print_table(rows) : say("No boards yet. Start one with `tbhub start PATH`.");
}

void show_logs(const ClientOptions& options, const std::string& board, const LogOptions& log) {
  const Client client(options);
  client.print_log(
      fmt::format("/tasks/{}/logs?follow={}&tail={}", client.board_id(board), log.follow, log.tail),
      options.json);
}

void show_config(const ClientOptions& options, const std::string& board) {
  const Client client(options);
  const Json config = client.get("/tensorboards/" + client.board_id(board)).at("config");
  options.json ? print_json(config) : print(dump_yaml(config));
}

}  // namespace tbhub::cli
