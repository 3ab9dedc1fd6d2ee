#include "cli/experiments/deletions.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"

namespace tbhub::cli {

void say_boards_that_go(const Client& client, const char* field, const std::vector<int>& ids) {
  const Json listing = client.get("/tensorboards");
  for (const Json& board : listing.at("tensorboards")) {
    const std::vector<int> shown = board.at(field);
    const bool is_one_experiment = board.at("sources").size() == 1;
    if (is_one_experiment && !shown.empty() &&
        std::ranges::all_of(shown, [&ids](int id) { return contains(ids, id); }))
      say(fmt::format("This deletes the board {} of {}.", quote(text_of(board.at("name"))), owner_of(board)));
  }
}

void delete_and_report(const Client& client, const ClientOptions& options, const std::string& path,
                       std::string_view label) {
  const Json reply = client.remove(path);
  if (options.json) return print_json(reply);
  print(fmt::format("Deleted {}", label));
  for (const Json& board : reply.at("deletedBoards"))
    print(fmt::format("Deleted the board {}, which showed nothing else", text_of(board)));
  const Json& kept = reply.at("keptPaths");
  print(kept.empty() ? "It had no folder of its own, so no files stay"
                     : "No file was deleted. Any that it had stay in:");
  for (const Json& folder : kept) print("  " + printable(text_of(folder)));
}

}  // namespace tbhub::cli
