// tbhub user.

#include <unistd.h>
#include <nlohmann/json.hpp>

#include "cli/accounts/commands.hpp"
#include "cli/accounts/lookup.hpp"
#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

/// A field that is absent stays as it is.
struct UserOptions {
  std::string name;
  std::optional<std::string> new_name;
  std::optional<std::string> short_name;
  std::optional<std::string> display_name;
  std::optional<bool> admin;
  std::optional<bool> active;
  bool sso = false;
  /// A name, or `UID:GID`. An empty text unlinks the user from their Unix account.
  std::optional<std::string> unix_account;
};

UserOptions& add_user_options(Subcommand& command) {
  auto& user = command.variable<UserOptions>();
  command.option("name", user.name, "The user's name").required();
  command.option("--display-name", user.display_name, "The person's own name");
  command.option("--short-name", user.short_name, "What stands for {user} in their folders")
      .value_name("NAME");
  command.flag("--admin", [&] { user.admin = true; }, "May see and do everything");
  command.flag("--sso", user.sso, "Uses single sign-on under this name, and has no password");
  command.option("--unix-account", user.unix_account, "Read their paths as this account of the agents")
      .value_name("NAME|UID:GID");
  return user;
}

std::string ask_new_password(const std::string& name) {
  std::string password = ask(fmt::format("New password for {}: ", name), true);
  if (isatty(STDIN_FILENO) == 1 && ask("The same again: ", true) != password)
    throw Error(Code::InvalidArgument, "the two passwords differ");
  if (password.empty())
    throw Error(Code::InvalidArgument, "no password was given; type one, or pass it on standard input");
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

/// Returns an empty text unless the short name differs from the user's name.
std::string short_name_of(const Json& user) {
  const std::string name = user.value("shortName", "");
  return user.at("username") == name ? "" : name;
}

Json fields_of(const UserOptions& user) {
  Json fields = Json::object();
  if (user.new_name) fields["username"] = *user.new_name;
  if (user.short_name) fields["shortName"] = *user.short_name;
  if (user.display_name) fields["displayName"] = *user.display_name;
  if (user.admin) fields["admin"] = *user.admin;
  if (user.active) fields["active"] = *user.active;
  if (user.sso) fields["remote"] = true;
  if (user.unix_account) fields["agentUserGroup"] = account_of(*user.unix_account);
  return fields;
}

void create_user(const ClientOptions& options, const UserOptions& user) {
  const Client client(options);
  Json request{{"user", fields_of(user)}};
  request["user"]["username"] = user.name;
  if (!user.sso) request["password"] = ask_new_password(user.name);
  const Json reply = client.post("/users", request);
  if (options.json) return print_json(reply);
  const std::string short_name = short_name_of(reply.at("user"));
  print("Created " + user.name + (short_name.empty() ? "" : ", with the short name " + short_name));
}

void declare_create_user(Subcommand& group) {
  Subcommand command = group.add_client_command(
      "create", "Add a user; the password is asked for, or read from standard input");
  const UserOptions& user = add_user_options(command);
  command.on_run([&](const ClientOptions& options) { create_user(options, user); });
}

void edit_user(const ClientOptions& options, const UserOptions& user) {
  const Json fields = fields_of(user);
  if (fields.empty()) throw Error(Code::InvalidArgument, "say what to change; see `tbhub user edit --help`");
  const Client client(options);
  const Json reply = client.patch(fmt::format("/users/{}", find_user_id(client, user.name)), fields);
  const char* verb = !user.active ? "Changed " : *user.active ? "Activated " : "Deactivated ";
  options.json ? print_json(reply) : print(verb + user.name);
}

void declare_edit_user(Subcommand& group) {
  Subcommand command = group.add_client_command("edit", "Change a user");
  UserOptions& user = add_user_options(command);
  command.option("--rename", user.new_name, "Another name").value_name("NAME");
  command.flag("--no-admin", [&] { user.admin = false; }, "No longer an admin").excludes("--admin");
  command.flag(
             "--no-unix-account", [&] { user.unix_account = ""; }, "Take the assigned Unix account away")
      .excludes("--unix-account");
  command.on_run([&](const ClientOptions& options) { edit_user(options, user); });
}

void declare_deactivate_user(Subcommand& group) {
  Subcommand command = group.add_client_command(
      "deactivate", "Lock a user out, end their tokens and links, and put their boards to sleep");
  const auto& name = command.argument("name", "The user's name");
  command.on_run([&](const ClientOptions& options) { edit_user(options, {.name = name, .active = false}); });
}

void declare_activate_user(Subcommand& group) {
  Subcommand command = group.add_client_command("activate", "Let a user in again");
  const auto& name = command.argument("name", "The user's name");
  command.on_run([&](const ClientOptions& options) { edit_user(options, {.name = name, .active = true}); });
}

void change_password(const ClientOptions& options, const std::string& name) {
  const Client client(options);
  const std::string path = fmt::format("/users/{}", find_user_id(client, name));
  const Json user = client.get(path).at("user");
  Json fields{{"password", ask_new_password(user.at("username"))}};
  // An admin who names a user of single sign-on gives them a password in its place.
  if (!name.empty() && user.at("remote")) fields["remote"] = false;
  const Json reply = client.patch(path, fields);
  const bool is_own = user.at("id") == find_user_id(client, "");
  options.json
      ? print_json(reply)
      : print(is_own ? "Changed your password, and ended your other sessions"
                     : fmt::format("Changed the password of {}, and ended their sessions and tokens", name));
}

void declare_change_password(Subcommand& group) {
  Subcommand command = group.add_client_command(
      "change-password", "Set a password; it is asked for, or read from standard input");
  auto& name = command.variable<std::string>();
  command.option("name", name, "Another user's name (admins)");
  command.on_run([&](const ClientOptions& options) { change_password(options, name); });
}

void list_users(const ClientOptions& options) {
  const Json reply = Client(options).get("/users");
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{
      {"NAME", "STATE", "ADMIN", "LOGIN", "UNIX ACCOUNT", "SHORT NAME", "DISPLAY NAME"}};
  for (const Json& user : reply.at("users")) {
    rows.push_back({user.at("username"), user.at("active") ? "active" : "deactivated",
                    user.at("admin") ? "yes" : "", user.at("remote") ? "single sign-on" : "password",
                    account_text(user), short_name_of(user), user.at("displayName")});
  }
  print_table(rows);
}

void declare_list_users(Subcommand& group) {
  Subcommand command = group.add_client_command("list", "List the users");
  command.on_run(list_users);
}

}  // namespace

void add_user_group(Subcommand& program) {
  Subcommand group = program.add_group("user", "Manage users and passwords");
  declare_list_users(group);
  declare_create_user(group);
  declare_edit_user(group);
  declare_deactivate_user(group);
  declare_activate_user(group);
  declare_change_password(group);
}

}  // namespace tbhub::cli
