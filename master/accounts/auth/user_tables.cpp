#include "master/accounts/auth/user_tables.hpp"

#include <fmt/core.h>

#include "common/base/error.hpp"
#include "common/protocol/json.hpp"
#include "master/core/database/columns.hpp"

namespace tbhub::master {
namespace {

std::string quota_column(const Quota& quota) {
  Json column = Json::object();
  if (quota.boards) column["boards"] = *quota.boards;
  if (quota.memory) column["memory"] = *quota.memory;
  return parameter(column);
}

Quota quota_in(const Json& column) {
  Quota quota;
  if (column.contains("boards")) quota.boards = column["boards"].get<std::int64_t>();
  if (column.contains("memory")) quota.memory = column["memory"].get<std::int64_t>();
  return quota;
}

Json member_rows(const User& user) {
  Json rows = Json::array();
  for (const auto& [id, membership] : user.memberships) {
    for (const bool from_provider : {false, true}) {
      const Role role = from_provider ? membership.from_provider : membership.given;
      if (role != Role::None)
        rows.push_back({{"workspace_id", id}, {"from_provider", from_provider}, {"role", to_string(role)}});
    }
  }
  return rows;
}

}  // namespace

std::vector<User> UserTables::load_users(const Strings& ids) {
  std::vector<User> users;
  for (const Json& row : pool_.query(R"(
      SELECT to_jsonb(u) || jsonb_build_object('members', ARRAY(SELECT m FROM members m WHERE user_id = u.id))
      FROM users u WHERE $1::integer[] = '{}' OR id = ANY ($1))",
                                     {array_parameter(ids)})) {
    User& user = users.emplace_back(User{.id = row["id"],
                                         .name = row["name"],
                                         .display_name = row["display_name"],
                                         .admin = row["admin"],
                                         .active = row["active"],
                                         .remote = row["remote"],
                                         .password_hash = row["password_hash"],
                                         .subject = text_or_empty(row["subject"]),
                                         .account = row["unix_account"].get<protocol::UnixAccount>(),
                                         .quota = quota_in(row["quota"]),
                                         .version = row["version"]});
    for (const Json& member : row["members"]) {
      Membership& membership = user.memberships[member["workspace_id"]];
      (member["from_provider"] ? membership.from_provider : membership.given) =
          parse_role(member["role"].get<std::string>());
    }
  }
  return users;
}

std::vector<Workspace> UserTables::load_workspaces() {
  std::vector<Workspace> workspaces;
  for (const Json& row : pool_.query("SELECT to_jsonb(w) FROM workspaces w"))
    workspaces.push_back({row["id"], row["name"], quota_in(row["quota"])});
  return workspaces;
}

int UserTables::save(const User& user) {
  constexpr std::string_view kColumns =
      "(name, display_name, admin, active, remote, password_hash, subject, unix_account, quota, version)";
  constexpr std::string_view kValues = "($1, $2, $3, $4, $5, $6, nullif($7, ''), $8, $9, $10)";
  const std::string sql =
      user.id == 0 ? fmt::format("INSERT INTO users {} VALUES {} RETURNING id", kColumns, kValues)
                   : fmt::format("UPDATE users SET {} = {} WHERE id = {} AND version + 1 = $10 RETURNING id",
                                 kColumns, kValues, user.id);
  int id = 0;
  pool_.transaction([&](Connection& connection) {
    const std::vector<Json> saved = connection.query(
        sql, {user.name, user.display_name, parameter(user.admin), parameter(user.active),
              parameter(user.remote), user.password_hash, user.subject, parameter(user.account),
              quota_column(user.quota), std::to_string(user.version)});
    if (saved.empty()) throw Error(Code::Unavailable, "this user has just been changed elsewhere; try again");
    id = saved.front();
    connection.query("DELETE FROM members WHERE user_id = $1", {std::to_string(id)});
    connection.query(R"(
        INSERT INTO members SELECT $1, workspace_id, from_provider, role
        FROM jsonb_populate_recordset(NULL::members, $2) WHERE workspace_id IN (SELECT id FROM workspaces))",
                     {std::to_string(id), parameter(member_rows(user))});
  });
  return id;
}

int UserTables::save(const Workspace& workspace) {
  const std::string sql =
      workspace.id == 0
          ? "INSERT INTO workspaces (name, quota) VALUES ($1, $2) RETURNING id"
          : fmt::format("UPDATE workspaces SET name = $1, quota = $2 WHERE id = {} RETURNING id",
                        workspace.id);
  return pool_.query(sql, {workspace.name, quota_column(workspace.quota)}).at(0);
}

bool UserTables::remove_workspace(int id) {
  return !pool_
              .query(R"(
      DELETE FROM workspaces WHERE id = $1 AND NOT EXISTS (SELECT FROM experiments WHERE workspace_id = $1)
      RETURNING id)",
                     {std::to_string(id)})
              .empty();
}

}  // namespace tbhub::master
