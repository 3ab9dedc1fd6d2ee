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

struct BoardFilter {
  bool all_users = false;
  Strings words;
  std::string state;
};

/// Live boards come before sleeping ones, and those before ended ones. Within each, the last used comes
/// first.
bool is_listed_before(const Json& a, const Json& b) {
  const auto place_of = [](const Json& board) {
    return std::tuple(!has_text(board, "exitReason"), board.at("asleep").get<bool>(),
                      text_of(board.at("lastActivity")));
  };
  return place_of(a) > place_of(b);
}

void list_boards(const ClientOptions& options, const BoardFilter& filter) {
  const Client client(options);
  const std::string owner = client.owner_query(filter.all_users);
  const Json reply =
      client.get(fmt::format("/tensorboards{}{}search={}&status={}", owner, owner.empty() ? "?" : "&",
                             http::percent_encode(join(filter.words, " ")), filter.state));
  if (options.json) return print_json(reply);
  std::vector<Json> boards = reply.at("tensorboards");
  if (boards.empty()) {
    return say(filter.words.empty() && filter.state.empty()
                   ? fmt::format("No boards yet. Start one with `tbhub start PATH`.{}",
                                 filter.all_users ? "" : " --all lists your workspaces' too.")
                   : fmt::format("No board matches.{}",
                                 filter.all_users ? "" : " --all searches other people's too."));
  }
  std::ranges::stable_sort(boards, is_listed_before);
  std::vector<Strings> rows{{"ID", "NAME", "OWNER", "STATE", "AGENT", "USED", "SHOWS"}};
  for (const Json& board : boards) {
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
  print_table(rows);
}

void declare_list_boards(Subcommand& program) {
  Subcommand command =
      program.add_client_command("list", "List or search your boards, with those in use first");
  command.alias("ls");
  auto& filter = command.variable<BoardFilter>();
  command.option("word", filter.words,
                 "Only boards with all these words in their name, description, sources or owner");
  command.flag("-a,--all", filter.all_users, "List every board that you may see");
  command.option("--state", filter.state, "Only boards in this state")
      .one_of_any_case({"live", "queued", "asleep", "ended", "failed"});
  command.on_run([&](const ClientOptions& options) { list_boards(options, filter); });
}

void open_board(const ClientOptions& options, const std::string& board, const UrlOptions& how) {
  const Client client(options);
  const Json reply = client.get("/tensorboards/" + find_board_id(client, board));
  const Json& found = reply.at("tensorboard");
  if (has_text(found, "exitReason") && !found.at("asleep")) {
    throw Error(Code::FailedPrecondition, "{} has ended: {}\nStart it again with `tbhub restart {}`",
                text_of(found.at("name")), text_of(found.at("exitMessage")),
                shell_word(text_of(found.at("name"))));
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
