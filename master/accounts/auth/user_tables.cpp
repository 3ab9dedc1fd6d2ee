#include "master/accounts/auth/user_tables.hpp"

#include <fmt/core.h>

#include "common/base/error.hpp"
#include "common/protocol/json.hpp"
#include "master/core/database/columns.hpp"
#include "master/core/model/stored_json.hpp"

namespace tbhub::master {
namespace {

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
    User& user = users.emplace_back(row.get<User>());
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
    workspaces.push_back(row.get<Workspace>());
  return workspaces;
}

int UserTables::save(const User& user) {
  const Strings columns = columns_of<User>();
  const std::string sql = user.id == 0
                              ? insert_statement("users", columns)
                              : fmt::format("{} WHERE id = {} AND version + 1 = {} RETURNING id",
                                            update_statement("users", columns), user.id, user.version);
  int id = 0;
  pool_.transaction([&](Connection& connection) {
    const std::vector<Json> saved = connection.query(sql, {parameter(user)});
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
  const Strings columns = columns_of<Workspace>();
  const std::string sql = workspace.id == 0
                              ? insert_statement("workspaces", columns)
                              : fmt::format("{} WHERE id = {} RETURNING id",
                                            update_statement("workspaces", columns), workspace.id);
  return pool_.query(sql, {parameter(workspace)}).at(0);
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
