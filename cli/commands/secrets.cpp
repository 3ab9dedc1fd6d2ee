// token and share: the commands that hand out a secret, which is shown only once.

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/access.hpp"

namespace tbhub::cli {
namespace {

Json request_of(const SecretOptions& secret) {
  Json request{{"description", secret.description}};
  if (parse_integer(secret.lifespan))
    throw Error(Code::InvalidArgument, "--for {0}: give a unit, as in {0}d or {0}h", secret.lifespan);
  if (!secret.lifespan.empty()) request["lifespan"] = secret.lifespan;
  return request;
}

void print_secrets(const Json& list, std::string_view if_none) {
  std::vector<Strings> rows{{"ID", "USER", "MADE", "EXPIRES", "NAME"}};
  for (const Json& secret : list) {
    rows.push_back({dump_json(secret.at("id")), secret.at("username"), age_of(secret.at("createdAt")),
                    short_time(secret.at("expiry")), secret.at("description")});
  }
  rows.size() > 1 ? print_table(rows) : say(if_none);
}

/// A board that a command has looked up, so that it can say which one it acted on.
struct SharedBoard {
  SharedBoard(const Client& client, const std::string& reference) {
    const Json board = client.get("/tensorboards/" + client.board_id(reference)).at("tensorboard");
    name = board.at("name");
    description = board.at("description");
    shares_path = fmt::format("/tensorboards/{}/shares", board.at("id").get<std::string>());
  }

  std::string name;
  std::string description;
  std::string shares_path;
};

}  // namespace

void create_token(const ClientOptions& options, const SecretOptions& token) {
  const Client client(options);
  Json request = request_of(token);
  if (!token.user.empty()) request["userId"] = client.user_id(token.user);
  const Json reply = client.post("/tokens", request);
  if (options.json) return print_json(reply);
  print(reply.at("token").get<std::string>());
  say(fmt::format("Use it as TBHUB_TOKEN until {}. It is not shown again; `tbhub token revoke {}` ends it.",
                  short_time(reply.at("tokenInfo").at("expiry")), dump_json(reply.at("tokenId"))));
}

void list_tokens(const ClientOptions& options, bool everyones) {
  const Json reply = Client(options).get(fmt::format("/tokens?all={}", everyones));
  options.json ? print_json(reply)
               : print_secrets(reply.at("tokenInfo"), "No tokens. Make one with `tbhub token create NAME`.");
}

void revoke_token(const ClientOptions& options, int id) {
  const Json reply = Client(options).remove(fmt::format("/tokens/{}", id));
  options.json ? print_json(reply) : print(fmt::format("Revoked token {}", id));
}

void create_share(const ClientOptions& options, const std::string& board, const SecretOptions& share) {
  const Client client(options);
  const SharedBoard shared(client, board);
  const Json reply = client.post(shared.shares_path, request_of(share));
  if (options.json) return print_json(reply);
  print(reply.at("url").get<std::string>());
  say(fmt::format("Anybody with this link can view {} ({}) until {}. `tbhub share revoke {} {}` ends it.",
                  shared.name, shared.description, short_time(reply.at("share").at("expiry")), shared.name,
                  dump_json(reply.at("share").at("id"))));
}

void list_shares(const ClientOptions& options, const std::string& board) {
  const Client client(options);
  const Json reply = client.get(SharedBoard(client, board).shares_path);
  options.json ? print_json(reply)
               : print_secrets(reply.at("shares"),
                               fmt::format("No share links. Make one with `tbhub share {}`.", board));
}

void revoke_share(const ClientOptions& options, const std::string& board, int id) {
  const Client client(options);
  const SharedBoard shared(client, board);
  const Json reply = client.remove(fmt::format("{}/{}", shared.shares_path, id));
  options.json ? print_json(reply) : print(fmt::format("Revoked share link {} of {}", id, shared.name));
}

}  // namespace tbhub::cli
