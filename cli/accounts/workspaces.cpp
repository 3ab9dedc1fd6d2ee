// tbhub workspace.

#include <nlohmann/json.hpp>

#include "cli/accounts/commands.hpp"
#include "cli/accounts/lookup.hpp"
#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

std::string member_path(const Client& client, const std::string& workspace, const std::string& user) {
  return fmt::format("{}/members/{}", workspace_path(client, workspace), http::percent_encode(user));
}

void create_workspace(const ClientOptions& options, const std::string& name) {
  const Json reply = Client(options).post("/workspaces", {{"name", name}});
  if (options.json) return print_json(reply);
  print("Created " + name);
  say("Let people in with `tbhub workspace add WORKSPACE USER --role ROLE`.");
}

void declare_create_workspace(Subcommand& group) {
  Subcommand command = group.add_client_command("create", "Add a workspace");
  const auto& workspace = command.argument("workspace", "The workspace's name");
  command.on_run([&](const ClientOptions& options) { create_workspace(options, workspace); });
}

void list_workspaces(const ClientOptions& options) {
  const Json reply = Client(options).get("/workspaces");
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"NAME", "YOUR ROLE"}};
  for (const Json& workspace : reply.at("workspaces"))
    rows.push_back({workspace.at("name"),
                    workspace.at("immutable") ? "(what is private to each user)" : workspace.at("role")});
  print_table(rows);
}

void declare_list_workspaces(Subcommand& group) {
  Subcommand command = group.add_client_command("list", "List your workspaces");
  command.on_run(list_workspaces);
}

void delete_workspace(const ClientOptions& options, const std::string& name) {
  const Client client(options);
  const Json reply = client.remove(workspace_path(client, name));
  options.json ? print_json(reply) : print("Deleted " + name);
}

void declare_delete_workspace(Subcommand& group) {
  Subcommand command = group.add_client_command("delete", "Delete an empty workspace");
  const auto& workspace = command.argument("workspace", "The workspace's name");
  command.on_run([&](const ClientOptions& options) { delete_workspace(options, workspace); });
}

void list_members(const ClientOptions& options, const std::string& workspace) {
  const Client client(options);
  const Json reply = client.get(workspace_path(client, workspace) + "/members");
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"USER", "ROLE", "FROM GROUPS"}};
  for (const Json& member : reply.at("members"))
    rows.push_back({member.at("username"), member.at("role"), member.at("roleFromGroups")});
  rows.size() > 1 ? print_table(rows) : say("No members. Add one with `tbhub workspace add WORKSPACE USER`.");
}

void declare_list_members(Subcommand& group) {
  Subcommand command = group.add_client_command("members", "List a workspace's members");
  const auto& workspace = command.argument("workspace", "The workspace's name");
  command.on_run([&](const ClientOptions& options) { list_members(options, workspace); });
}

void set_member(const ClientOptions& options, const std::string& workspace, const std::string& user,
                std::string role) {
  const Client client(options);
  // Adding a viewer again must not make them an editor unasked.
  const Json before = client.get(workspace_path(client, workspace) + "/members");
  for (const Json& member : before.at("members")) {
    if (role.empty() && member.at("username") == user && !has_text(member, "roleFromGroups"))
      role = member.at("role");
  }
  if (role.empty()) role = "editor";
  const Json reply = client.put(member_path(client, workspace, user), {{"role", role}});
  if (options.json) return print_json(reply);
  for (const Json& member : reply.at("members")) {
    if (member.at("username") != user) continue;
    print(fmt::format("{} is {} of {}{}", user, member.at("role").get<std::string>(), workspace,
                      member.at("role") == lower(role) ? "" : ", by their groups at the identity provider"));
  }
}

void declare_set_member(Subcommand& group) {
  Subcommand command = group.add_client_command("add", "Add a member, or change their role");
  const auto& workspace = command.argument("workspace", "The workspace's name");
  const auto& user = command.argument("user", "The user's name");
  auto& role = command.variable<std::string>();
  command.option("--role", role, "viewer, editor or admin; a new member is an editor unless given")
      .value_name("ROLE");
  command.on_run([&](const ClientOptions& options) { set_member(options, workspace, user, role); });
}

void remove_member(const ClientOptions& options, const std::string& workspace, const std::string& user) {
  const Client client(options);
  const Json reply = client.remove(member_path(client, workspace, user));
  options.json ? print_json(reply) : print(fmt::format("Removed {} from {}", user, workspace));
}

void declare_remove_member(Subcommand& group) {
  Subcommand command = group.add_client_command("remove", "Remove a member");
  const auto& workspace = command.argument("workspace", "The workspace's name");
  const auto& user = command.argument("user", "The user's name");
  command.on_run([&](const ClientOptions& options) { remove_member(options, workspace, user); });
}

}  // namespace

void add_workspace_group(Subcommand& program) {
  Subcommand group = program.add_group("workspace", "Manage workspaces and their members");
  declare_list_workspaces(group);
  declare_create_workspace(group);
  declare_delete_workspace(group);
  declare_list_members(group);
  declare_set_member(group);
  declare_remove_member(group);
}

}  // namespace tbhub::cli
