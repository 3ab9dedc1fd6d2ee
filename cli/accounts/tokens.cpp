// tbhub token and share: the commands that hand out a secret, which is shown only once.

#include <nlohmann/json.hpp>

#include "cli/accounts/commands.hpp"
#include "cli/accounts/lookup.hpp"
#include "cli/boards/lookup.hpp"
#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

struct SecretOptions {
  std::string description;
  std::string lifespan;
  std::string user;
  std::string view;
};

Json request_of(const SecretOptions& secret) {
  Json request{{"description", secret.description}};
  if (parse_integer(secret.lifespan))
    throw Error(Code::InvalidArgument, "--for {0}: give a unit, as in {0}d or {0}h", secret.lifespan);
  if (!secret.lifespan.empty() && !parse_duration(secret.lifespan) && !secret.lifespan.ends_with("ever"))
    throw Error(Code::InvalidArgument, "--for {}: give hours or days, as in 12h or 7d",
                quote(secret.lifespan));
  if (!secret.lifespan.empty()) request["lifespan"] = secret.lifespan;
  return request;
}

std::string expiry_of(const Json& secret) {
  return secret.at("expiry").is_null() ? "never" : short_time(secret.at("expiry"));
}

void print_secrets(const Json& list, std::string_view if_none) {
  std::vector<Strings> rows{{"ID", "USER", "MADE", "EXPIRES", "NAME"}};
  for (const Json& secret : list) {
    rows.push_back({dump_json(secret.at("id")), secret.at("username"), age_of(secret.at("createdAt")),
                    expiry_of(secret), secret.at("description")});
  }
  rows.size() > 1 ? print_table(rows) : say(if_none);
}

/// A board that a command has looked up, so that it can say which one it acted on.
struct SharedBoard {
  SharedBoard(const Client& client, const std::string& reference) {
    const Json board =
        client.get("/tensorboards/" + find_board_id(client, reference, Whose::Own)).at("tensorboard");
    name = board.at("name");
    description = board.at("description");
    shares_path = fmt::format("/tensorboards/{}/shares", board.at("id").get<std::string>());
  }

  std::string name;
  std::string description;
  std::string shares_path;
};

void create_token(const ClientOptions& options, const SecretOptions& token) {
  const Client client(options);
  Json request = request_of(token);
  if (!token.user.empty()) request["userId"] = find_user_id(client, token.user);
  const Json reply = client.post("/tokens", request);
  if (options.json) return print_json(reply);
  print(reply.at("token").get<std::string>());
  say(fmt::format("Use it as TBHUB_TOKEN until {}. It is not shown again; `tbhub token revoke {}` ends it.",
                  short_time(reply.at("tokenInfo").at("expiry")), dump_json(reply.at("tokenId"))));
}

void declare_create_token(Subcommand& group) {
  Subcommand command = group.add_client_command("create", "Print a new token");
  auto& token = command.variable<SecretOptions>();
  command.option("name", token.description, "What it is for").required();
  command.option("--for", token.lifespan, "How long it works; 30d unless given").value_name("TIME");
  command.option("-u,--user", token.user, "For another user (admins)").value_name("NAME");
  command.on_run([&](const ClientOptions& options) { create_token(options, token); });
}

void list_tokens(const ClientOptions& options, bool all_users) {
  const Json reply = Client(options).get(fmt::format("/tokens?all={}", all_users));
  options.json ? print_json(reply)
               : print_secrets(reply.at("tokenInfo"), "No tokens. Make one with `tbhub token create NAME`.");
}

void declare_list_tokens(Subcommand& group) {
  Subcommand command = group.add_client_command("list", "List your tokens");
  auto& all_users = command.variable<bool>();
  command.flag("-a,--all", all_users, "List every user's (admins)");
  command.on_run([&](const ClientOptions& options) { list_tokens(options, all_users); });
}

void revoke_token(const ClientOptions& options, int id) {
  const Json reply = Client(options).remove(fmt::format("/tokens/{}", id));
  options.json ? print_json(reply) : print(fmt::format("Revoked token {}", id));
}

void declare_revoke_token(Subcommand& group) {
  Subcommand command = group.add_client_command("revoke", "End a token");
  auto& id = command.variable<int>();
  command.option("id", id, "The token's ID, as `tbhub token list` shows it").number().required();
  command.on_run([&](const ClientOptions& options) { revoke_token(options, id); });
}

void create_share(const ClientOptions& options, const std::string& board, const SecretOptions& share) {
  const Client client(options);
  const SharedBoard shared(client, board);
  Json request = request_of(share);
  // The address of a board's page names the board, and holds the view too.
  request["view"] =
      share.view.empty() && board.starts_with("http") && contains(board, '/') ? board : share.view;
  const Json reply = client.post(shared.shares_path, request);
  const Json& expiry = reply.at("share").at("expiry");
  if (options.json) return print_json(reply);
  print(reply.at("url").get<std::string>());
  say(fmt::format("Anybody with this link can view {} ({}) {}. `tbhub share revoke {} {}` ends it.",
                  shared.name, shared.description,
                  expiry.is_null() ? "for ever" : "until " + short_time(expiry), shell_word(shared.name),
                  dump_json(reply.at("share").at("id"))));
}

void list_shares(const ClientOptions& options, const std::string& board) {
  const Client client(options);
  const Json reply = client.get(SharedBoard(client, board).shares_path);
  options.json
      ? print_json(reply)
      : print_secrets(reply.at("shares"),
                      fmt::format("No share links. Make one with `tbhub share {}`.", shell_word(board)));
}

void declare_list_shares(Subcommand& group) {
  Subcommand command = group.add_client_command("list", "List a board's share links");
  const auto& board = command.argument("board", kBoardHelp);
  command.on_run([&](const ClientOptions& options) { list_shares(options, board); });
}

void revoke_share(const ClientOptions& options, const std::string& board, int id) {
  const Client client(options);
  const SharedBoard shared(client, board);
  const Json reply = client.remove(fmt::format("{}/{}", shared.shares_path, id));
  options.json ? print_json(reply) : print(fmt::format("Revoked share link {} of {}", id, shared.name));
}

void declare_revoke_share(Subcommand& group) {
  Subcommand command = group.add_client_command("revoke", "End a share link");
  const auto& board = command.argument("board", kBoardHelp);
  const auto& id = command.argument<int>("id", "The link's ID, as `tbhub share list` shows it");
  command.on_run([&](const ClientOptions& options) { revoke_share(options, board, id); });
}

}  // namespace

void add_token_group(Subcommand& program) {
  Subcommand group = program.add_group("token", "Make, list and revoke API tokens");
  declare_create_token(group);
  declare_list_tokens(group);
  declare_revoke_token(group);
}

void add_share_commands(Subcommand& program) {
  Subcommand group = program.add_client_command(
      "share", "Print a link that lets anybody view a board, or list and revoke such links");
  auto& board = group.variable<std::string>();
  auto& share = group.variable<SecretOptions>();
  group.option("board", board, kBoardHelp);
  group.refuse_flags({"--user", "--workspace", "-w"},
                     "a share link is for anybody who has it, and `tbhub start SOURCE --workspace NAME` "
                     "makes a board for a team");
  group.option("--for", share.lifespan, "How long it works; 7d unless given, or `ever` for a snapshot")
      .value_name("TIME");
  group.option("--view", share.view, "Open at this view: the address of the board's page, or of its runs")
      .value_name("ADDRESS");
  group.option("--name", share.description, "Whom or what it is for");
  group.on_run([&](const ClientOptions& options) {
    if (board.empty()) throw_missing("a board's name or ID");
    create_share(options, board, share);
  });
  declare_list_shares(group);
  declare_revoke_share(group);
}

}  // namespace tbhub::cli
