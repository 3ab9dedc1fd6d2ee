// workspace and quota.

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/access.hpp"

namespace tbhub::cli {
namespace {

std::string workspace_path(const Client& client, const std::string& workspace) {
  return fmt::format("/workspaces/{}", client.workspace_id(workspace));
}

std::string member_path(const Client& client, const std::string& workspace, const std::string& user) {
  return fmt::format("{}/members/{}", workspace_path(client, workspace), http::percent_encode(user));
}

std::string use_of(const Json& quota, const char* what, std::string (*format)(std::int64_t)) {
  const Json& limit = quota.at("limit").at(what);
  return format(quota.at("used").at(what)) + (limit.is_null() ? "" : " of " + format(limit));
}

}  // namespace

void create_workspace(const ClientOptions& options, const std::string& name) {
  const Json reply = Client(options).post("/workspaces", {{"name", name}});
  if (options.json) return print_json(reply);
  print("Created " + name);
  say("Let people in with `tbhub workspace add WORKSPACE USER --role ROLE`.");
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

void delete_workspace(const ClientOptions& options, const std::string& name) {
  const Client client(options);
  const Json reply = client.remove(workspace_path(client, name));
  options.json ? print_json(reply) : print("Deleted " + name);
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

void set_member(const ClientOptions& options, const std::string& workspace, const std::string& user,
                const std::string& role) {
  const Client client(options);
  const Json reply = client.put(member_path(client, workspace, user), {{"role", role}});
  if (options.json) return print_json(reply);
  for (const Json& member : reply.at("members")) {
    if (member.at("username") != user) continue;
    print(fmt::format("{} is {} of {}{}", user, member.at("role").get<std::string>(), workspace,
                      member.at("role") == lower(role) ? "" : ", by their groups at the identity provider"));
  }
}

void remove_member(const ClientOptions& options, const std::string& workspace, const std::string& user) {
  const Client client(options);
  const Json reply = client.remove(member_path(client, workspace, user));
  options.json ? print_json(reply) : print(fmt::format("Removed {} from {}", user, workspace));
}

void list_quotas(const ClientOptions& options) {
  const Json reply = Client(options).get("/quotas");
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"KIND", "NAME", "LIVE BOARDS", "MEMORY"}};
  for (const Json& quota : reply.at("quotas")) {
    rows.push_back({quota.at("kind"), quota.at("name"),
                    use_of(quota, "boards", [](std::int64_t count) { return std::to_string(count); }),
                    use_of(quota, "memory", format_size)});
  }
  print_table(rows);
}

void set_quota(const ClientOptions& options, const QuotaOptions& quota) {
  const Client client(options);
  Json limits = Json::object();
  if (!quota.boards.empty()) limits["boards"] = quota.boards;
  if (!quota.memory.empty()) limits["memory"] = quota.memory;
  const std::string path = quota.user.empty() ? workspace_path(client, quota.workspace)
                                              : fmt::format("/users/{}", client.user_id(quota.user));
  const Json reply = client.patch(path, {{"quota", limits}});
  options.json ? print_json(reply)
               : print(fmt::format("The quota of {}{}: boards {}, memory {}", quota.user, quota.workspace,
                                   quota.boards.empty() ? "as configured" : quota.boards,
                                   quota.memory.empty() ? "as configured"
                                                        : format_size(parse_size(quota.memory).value_or(0))));
}

}  // namespace tbhub::cli
