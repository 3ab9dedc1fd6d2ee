// tbhub rename, kill, restart, set-priority and delete.

#include <nlohmann/json.hpp>

#include "cli/boards/board_url.hpp"
#include "cli/boards/commands.hpp"
#include "cli/boards/lookup.hpp"
#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

/// Looks every board up before it changes any, so that a typo does not leave the work half done.
template <class Action>
void for_each_board(const ClientOptions& options, const Strings& boards, std::string_view verb,
                    const Action& act) {
  const Client client(options);
  std::map<std::string, std::string> names_by_path;
  for (const std::string& board : boards) {
    const std::string path = "/tensorboards/" + find_board_id(client, board, Whose::Own);
    names_by_path[path] = client.get(path).at("tensorboard").at("name");
  }
  for (const auto& [path, name] : names_by_path) {
    const Json reply = act(client, path);
    options.json ? print_json(reply) : print(fmt::format("{} {}", verb, name));
  }
}

void rename_board(const ClientOptions& options, const std::string& board, const Json& change) {
  const Client client(options);
  const Json reply = client.patch("/tensorboards/" + find_board_id(client, board, Whose::Own), change);
  const Json& renamed = reply.at("tensorboard");
  options.json ? print_json(reply)
               : print(fmt::format("The board is now {} ({}), at the same link", text_of(renamed.at("name")),
                                   text_of(renamed.at("description"))));
}

void declare_rename_board(Subcommand& program) {
  Subcommand command =
      program.add_client_command("rename", "Change a board's name or description; its link stays");
  const auto& board = command.argument("board", kBoardHelp);
  auto& name = command.variable<std::optional<std::string>>();
  // CLI11 would read an empty value into an optional as no value.
  auto& description = command.variable<Strings>();
  command.option("name", name, "Its new name");
  command.refuse_flags(
      {"--workspace", "-w"},
      "a board stays in its workspace, and `tbhub start SOURCE --workspace NAME` makes one in another");
  command.option("--description", description, "What lists show in place of the paths; '' removes it")
      .value_name("TEXT")
      .one_value_each();
  command.on_run([&](const ClientOptions& options) {
    if (!name && description.empty()) throw_missing("a new name or --description");
    Json change = Json::object();
    if (name) change["name"] = *name;
    if (!description.empty()) change["description"] = description.back();
    rename_board(options, board, change);
  });
}

void kill_boards(const ClientOptions& options, const Strings& boards) {
  for_each_board(options, boards, "Killed", [](const Client& client, const std::string& path) {
    return client.post(path + "/kill", {});
  });
}

void kill_queued_boards(const ClientOptions& options) {
  const Client client(options);
  const Json listing = client.get("/tensorboards" + client.owner_query(false) + "&status=queued");
  const Json& boards = listing.at("tensorboards");
  for (const Json& board : boards) {
    const Json reply =
        client.post(fmt::format("/tensorboards/{}/kill", board.at("id").get<std::string>()), {});
    options.json ? print_json(reply) : print("Killed " + board.at("name").get<std::string>());
  }
  if (boards.empty()) say("None of your boards is queued.");
}

void declare_kill(Subcommand& program) {
  Subcommand command = program.add_client_command("kill", "End boards; they stay dead until restarted");
  auto& boards = command.variable<Strings>();
  auto& queued = command.variable<bool>();
  command.option("board", boards, "Names or IDs");
  command.flag("--queued", queued, "End all of your boards that are queued").excludes("board");
  command.on_run([&](const ClientOptions& options) {
    if (boards.empty() && !queued) throw_missing("a board's name or ID, or --queued");
    queued ? kill_queued_boards(options) : kill_boards(options, boards);
  });
}

void restart_board(const ClientOptions& options, const std::string& board, const UrlOptions& how) {
  const Client client(options);
  follow_launch(client, options,
                client.post("/tensorboards/" + find_board_id(client, board) + "/restart", {}), how);
}

void declare_restart_board(Subcommand& program) {
  Subcommand command = program.add_client_command("restart", "Start a board again, at the same link");
  const auto& board = command.argument("board", kBoardHelp);
  const UrlOptions& how = add_url_options(command, true);
  command.on_run([&](const ClientOptions& options) { restart_board(options, board, how); });
}

void set_priority(const ClientOptions& options, const std::string& board, int priority) {
  for_each_board(options, {board}, "Set the priority of",
                 [priority](const Client& client, const std::string& path) {
                   return client.post(path + "/set_priority", {{"priority", priority}});
                 });
}

void declare_set_priority(Subcommand& program) {
  Subcommand command = program.add_client_command("set-priority", "Change a board's place in the queue");
  const auto& board = command.argument("board", kBoardHelp);
  const auto& priority = command.argument<int>("priority", "From 1 to 99; lower goes first");
  command.on_run([&](const ClientOptions& options) { set_priority(options, board, priority); });
}

void delete_boards(const ClientOptions& options, const Strings& boards) {
  for_each_board(options, boards, "Deleted",
                 [](const Client& client, const std::string& path) { return client.remove(path); });
}

void declare_delete_boards(Subcommand& program) {
  Subcommand command =
      program.add_client_command("delete", "End boards and forget them; the runs are not touched");
  const auto& boards = command.argument<Strings>("board", "Names or IDs");
  command.on_run([&](const ClientOptions& options) { delete_boards(options, boards); });
}

}  // namespace

void add_control_commands(Subcommand& program) {
  declare_rename_board(program);
  declare_kill(program);
  declare_restart_board(program);
  declare_set_priority(program);
  declare_delete_boards(program);
}

}  // namespace tbhub::cli
