// tbhub snapshot and uploads.

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/boards/lookup.hpp"
#include "cli/client/terminal.hpp"
#include "cli/uploads/commands.hpp"
#include "cli/uploads/progress_line.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kSnapshotPollInterval = 100ms;

Json await_snapshot(const Client& client, const std::string& path) {
  ProgressLine line;
  for (Time answered_at = now();; std::this_thread::sleep_for(kSnapshotPollInterval)) {
    try {
      Json snapshot = client.get(path);
      if (snapshot.at("state") != "copying") return snapshot;
      line.show("Copied", snapshot.at("bytes"), snapshot.at("totalBytes"));
      answered_at = now();
    } catch (const Error& error) {
      if (!is_transient(error) || now() - answered_at > kMasterRetryTimeout) throw;
    }
  }
}

void make_snapshot(const ClientOptions& options, const std::string& board,
                   const std::optional<std::string>& name) {
  const Client client(options);
  const Json begun = client.post(fmt::format("/tensorboards/{}/snapshots", find_board_id(client, board)),
                                 {{"name", name ? Json(*name) : Json()}});
  const std::string path = "/uploads/" + text_of(begun.at("tensorboard").at("id"));
  const Json snapshot = await_snapshot(client, path);
  const Json& made = snapshot.at("tensorboard");
  if (snapshot.at("state") != "frozen") {
    std::string leftover;
    try {
      client.remove(path);
    } catch (const Error&) {
      leftover = fmt::format("\n`tbhub uploads delete {}` removes what was copied.",
                             shell_word(text_of(made.at("name"))));
    }
    throw Error(Code::FailedPrecondition, "the snapshot has failed: {}{}", text_of(snapshot.at("message")),
                leftover);
  }
  if (has_text(snapshot, "message")) say("Warning: " + text_of(snapshot.at("message")));
  say(fmt::format("The snapshot {} has {}, and will not change.", text_of(made.at("name")),
                  format_size(snapshot.at("bytes"))));
  options.json ? print_json(snapshot) : print(text_of(made.at("url")));
}

void print_uploads(const ClientOptions& options, bool all_users) {
  const Json reply = Client(options).get(fmt::format("/uploads?all={}", all_users));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"ID", "NAME", "OWNER", "KIND", "SIZE", "FILES", "CHANGED"}};
  for (const Json& upload : reply.at("uploads")) {
    const Json& board = upload.at("tensorboard");
    const std::string state = upload.at("state");
    rows.push_back(
        {text_of(board.at("id")).substr(0, 8), board.at("name"), owner_of(board),
         text_of(board.at("keeps")) + (state == "open" || state == "frozen" ? "" : " (" + state + ")"),
         format_size(upload.at("bytes")), dump_json(upload.at("files")), age_of(upload.at("updateTime"))});
  }
  if (rows.size() == 1)
    return say("No uploads yet. Make one with `tbhub upload FOLDER` or `tbhub snapshot BOARD`.");
  print_table(rows);
  const Json& quota = reply.at("quotaBytes");
  say(fmt::format("Yours take {}{}.", format_size(reply.at("usedBytes")),
                  quota.is_null() ? "" : " of " + format_size(quota)));
}

void remove_upload(const ClientOptions& options, const std::string& reference, bool is_confirmed) {
  const Client client(options);
  const std::string path = "/uploads/" + find_board_id(client, reference, Whose::Own);
  const Json upload = client.get(path);
  const std::string name = upload.at("tensorboard").at("name");
  if (!is_confirmed) {
    confirm_deletion(fmt::format("Delete {} for good, with its {} of logs and its links?", name,
                                 format_size(upload.at("bytes"))));
  }
  const Json reply = client.remove(path);
  options.json ? print_json(reply) : print("Deleted " + name);
}

}  // namespace

void add_snapshot(Subcommand& program) {
  Subcommand command =
      program.add_client_command("snapshot", "Copy what a board shows into a new board that never changes");
  const auto& board = command.argument("board", kBoardHelp);
  auto& name = command.variable<std::optional<std::string>>();
  command.option("--name", name, "What the new board is called").value_name("NAME");
  command.on_run([&](const ClientOptions& options) { make_snapshot(options, board, name); });
}

void add_uploads_group(Subcommand& program) {
  Subcommand group =
      program.add_client_command("uploads", "List uploads and snapshots with their sizes, or delete one");
  for (Subcommand command : {group, group.add_client_command("list", "The same as `tbhub uploads`")}) {
    auto& all_users = command.variable<bool>();
    command.flag("-a,--all", all_users, "List your workspaces' too");
    command.on_run([&](const ClientOptions& options) { print_uploads(options, all_users); });
  }

  Subcommand deletion =
      group.add_client_command("delete", "Delete an upload or a snapshot, with its board and its logs");
  const auto& board = deletion.argument("board", kBoardHelp);
  auto& is_confirmed = deletion.variable<bool>();
  deletion.flag("-y,--yes", is_confirmed, "Do not ask");
  deletion.on_run([&](const ClientOptions& options) { remove_upload(options, board, is_confirmed); });
}

}  // namespace tbhub::cli
