#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/access.hpp"

namespace tbhub::cli {
namespace {

std::string ask_new_password(const std::string& name) {
  std::string password = ask(fmt::format("New password for {}: ", name), true);
  if (isatty(STDIN_FILENO) == 1 && ask("The same again: ", true) != password)
    throw Error(Code::InvalidArgument, "the two passwords differ");
  return password;
}

Json account_of(const std::string& text) {
  if (text.empty()) return Json::object();
  const std::size_t colon = text.find(':');
  if (colon != std::string::npos &&
      !(parse_integer(text.substr(0, colon)) && parse_integer(text.substr(colon + 1))))
    throw Error(Code::InvalidArgument, "--unix-account {}: give a name alone, or two numbers", quote(text));
  if (colon != std::string::npos)
    return {{"agentUid", text.substr(0, colon)}, {"agentGid", text.substr(colon + 1)}};
  return {{parse_integer(text) ? "agentUid" : "agentUser", text}};
}

std::string account_text(const Json& user) {
  const Json account = user.value("agentUserGroup", Json::object());
  if (!account.contains("agentUid")) return account.value("agentUser", "");
  return dump_json(account.at("agentUid")) +
         (account.contains("agentGid") ? ":" + dump_json(account.at("agentGid")) : "");
}

Json fields_of(const UserOptions& user) {
  Json fields = Json::object();
  if (user.new_name) fields["username"] = *user.new_name;
  if (user.display_name) fields["displayName"] = *user.display_name;
  if (user.admin) fields["admin"] = *user.admin;
  if (user.active) fields["active"] = *user.active;
  if (user.sso) fields["remote"] = true;
  if (user.unix_account) fields["agentUserGroup"] = account_of(*user.unix_account);
  return fields;
}

}  // namespace

void create_user(const ClientOptions& options, const UserOptions& user) {
  const Client client(options);
  Json request{{"user", fields_of(user)}};
  request["user"]["username"] = user.name;
  if (!user.sso) request["password"] = ask_new_password(user.name);
  const Json reply = client.post("/users", request);
  options.json ? print_json(reply) : print("Created " + user.name);
}

void edit_user(const ClientOptions& options, const UserOptions& user) {
  const Json fields = fields_of(user);
  if (fields.empty()) throw Error(Code::InvalidArgument, "say what to change; see `tbhub user edit --help`");
  const Client client(options);
  const Json reply = client.patch(fmt::format("/users/{}", client.user_id(user.name)), fields);
  const char* verb = !user.active ? "Changed " : *user.active ? "Activated " : "Deactivated ";
  options.json ? print_json(reply) : print(verb + user.name);
}

void change_password(const ClientOptions& options, const std::string& name) {
  const Client client(options);
  const std::string path = fmt::format("/users/{}", client.user_id(name));
  const Json user = client.get(path).at("user");
  Json fields{{"password", ask_new_password(user.at("username"))}};
  // An admin who names a user of single sign-on gives them a password in its place.
  if (!name.empty() && user.at("remote")) fields["remote"] = false;
  const Json reply = client.patch(path, fields);
  const bool is_own = user.at("id") == client.user_id("");
  options.json
      ? print_json(reply)
      : print(is_own ? "Changed your password, and ended your other sessions"
                     : fmt::format("Changed the password of {}, and ended their sessions and tokens", name));
}

void list_users(const ClientOptions& options) {
  const Json reply = Client(options).get("/users");
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"NAME", "STATE", "ADMIN", "LOGIN", "UNIX ACCOUNT", "DISPLAY NAME"}};
  for (const Json& user : reply.at("users")) {
    rows.push_back({user.at("username"), user.at("active") ? "active" : "deactivated",
                    user.at("admin") ? "yes" : "", user.at("remote") ? "single sign-on" : "password",
                    account_text(user), user.at("displayName")});
  }
  print_table(rows);
}

}  // namespace tbhub::cli
