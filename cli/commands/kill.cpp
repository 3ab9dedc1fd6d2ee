// kill, delete and set-priority.

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/commands.hpp"

namespace tbhub::cli {
namespace {

/// Looks every board up before it changes any, so that a typo does not leave the work half done.
template <class Action>
void for_each_board(const ClientOptions& options, const Strings& boards, std::string_view verb,
                    const Action& act) {
  const Client client(options);
  std::map<std::string, std::string> names_by_path;
  for (const std::string& board : boards) {
    const std::string path = "/tensorboards/" + client.board_id(board);
    names_by_path[path] = client.get(path).at("tensorboard").at("name");
  }
  for (const auto& [path, name] : names_by_path) {
    const Json reply = act(client, path);
    options.json ? print_json(reply) : print(fmt::format("{} {}", verb, name));
  }
}

}  // namespace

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

void set_priority(const ClientOptions& options, const std::string& board, int priority) {
  for_each_board(options, {board}, "Set the priority of",
                 [priority](const Client& client, const std::string& path) {
                   return client.post(path + "/set_priority", {{"priority", priority}});
                 });
}

void delete_boards(const ClientOptions& options, const Strings& boards) {
  for_each_board(options, boards, "Deleted",
                 [](const Client& client, const std::string& path) { return client.remove(path); });
}

}  // namespace tbhub::cli
