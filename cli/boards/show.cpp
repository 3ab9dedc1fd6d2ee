// tbhub list, open, logs and config: the commands that change nothing.

#include <nlohmann/json.hpp>

#include "cli/boards/board_url.hpp"
#include "cli/boards/commands.hpp"
#include "cli/boards/lookup.hpp"
#include "cli/client/terminal.hpp"
#include "cli/logs/logs.hpp"

namespace tbhub::cli {
namespace {

std::string state_of(const Json& board) {
  if (board.at("asleep")) return "asleep";
  if (has_text(board, "exitReason")) return board.at("exitReason");
  return board.at("staleSince").is_null() ? plain_state(board) : "stale";
}

void list_boards(const ClientOptions& options, bool all_users) {
  const Client client(options);
  const Json reply = client.get("/tensorboards" + client.owner_query(all_users));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"ID", "NAME", "OWNER", "STATE", "AGENT", "USED", "SHOWS"}};
  for (const Json& board : reply.at("tensorboards")) {
    std::string shows = board.at("description");
    if (has_text(board, "waitReason"))
      shows += fmt::format(" ({})", board.at("waitReason").get<std::string>());
    if (!board.at("staleSince").is_null()) {
      shows += fmt::format(" (stopped syncing {}: {})", age_of(board.at("staleSince")),
                           board.at("staleReason").get<std::string>());
    }
    rows.push_back({board.at("id").get<std::string>().substr(0, 8), board.at("name"), owner_of(board),
                    state_of(board), !has_text(board, "exitReason") ? board.at("agentId") : "",
                    age_of(board.at("lastActivity")), shows});
  }
  rows.size() > 1 ? print_table(rows) : say("No boards yet. Start one with `tbhub start PATH`.");
}

void declare_list_boards(Subcommand& program) {
  Subcommand command = program.add_client_command("list", "List your boards");
  command.alias("ls");
  auto& all_users = command.variable<bool>();
  command.flag("-a,--all", all_users, "List every board that you may see");
  command.on_run([&](const ClientOptions& options) { list_boards(options, all_users); });
}

void open_board(const ClientOptions& options, const std::string& board, const UrlOptions& how) {
  const Client client(options);
  const Json reply = client.get("/tensorboards/" + find_board_id(client, board));
  const Json& found = reply.at("tensorboard");
  if (has_text(found, "exitReason") && !found.at("asleep")) {
    throw Error(Code::FailedPrecondition, "{0} has ended: {1}\nStart it again with `tbhub restart {0}`",
                found.at("name").get<std::string>(), found.at("exitMessage").get<std::string>());
  }
  show_url(client, options, reply, how);
}

void declare_open_board(Subcommand& program) {
  Subcommand command = program.add_client_command("open", "Print a board's link, and open it in a browser");
  const auto& board = command.argument("board", kBoardHelp);
  const UrlOptions& how = add_url_options(command, false);
  command.on_run([&](const ClientOptions& options) { open_board(options, board, how); });
}

void show_logs(const ClientOptions& options, const std::string& board, const LogOptions& log) {
  const Client client(options);
  print_log(client, fmt::format("/tasks/{}/logs?{}", find_board_id(client, board), log.query()),
            options.json);
}

void declare_show_logs(Subcommand& program) {
  Subcommand command = program.add_client_command("logs", "Print a board's log");
  const auto& board = command.argument("board", kBoardHelp);
  const LogOptions& log = add_log_options(command, "the board ends or sleeps");
  command.on_run([&](const ClientOptions& options) { show_logs(options, board, log); });
}

void show_config(const ClientOptions& options, const std::string& board) {
  const Client client(options);
  const Json config = client.get("/tensorboards/" + find_board_id(client, board)).at("config");
  options.json ? print_json(config) : print(dump_yaml(config));
}

void declare_show_config(Subcommand& program) {
  Subcommand command =
      program.add_client_command("config", "Print a board's config, with the defaults filled in");
  const auto& board = command.argument("board", kBoardHelp);
  command.on_run([&](const ClientOptions& options) { show_config(options, board); });
}

}  // namespace

void add_show_commands(Subcommand& program) {
  declare_list_boards(program);
  declare_open_board(program);
  declare_show_logs(program);
  declare_show_config(program);
}

}  // namespace tbhub::cli
