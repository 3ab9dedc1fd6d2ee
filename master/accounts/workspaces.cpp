#include <nlohmann/json.hpp>

#include "master/accounts/lookup.hpp"
#include "master/accounts/routes.hpp"
#include "master/accounts/views.hpp"
#include "master/config/values.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

Json workspace_object(const Call& call, const Workspace& workspace) {
  return {{"id", workspace.id},
          {"name", workspace.name},
          {"role", to_string(role_on(call.user(), {call.user().id, workspace.id}))},
          {"quota", quota_object(workspace.quota)},
          {"archived", false},
          {"immutable", workspace.id == kDefaultWorkspaceId},
          {"pinned", false},
          {"username", kAdminName},
          {"userId", 1},
          {"numProjects", 1},
          {"numExperiments", 0},
          {"state", "WORKSPACE_STATE_UNSPECIFIED"},
          {"errorMessage", ""}};
}

http::Response described(const Call& call, const Workspace& workspace) {
  return reply({{"workspace", workspace_object(call, workspace)}});
}

Workspace named_in_path(const Call& call) {
  return workspace_for(call, id_from(call.parameter, "workspace"));
}

Workspace to_change(const Call& call) {
  Workspace workspace = named_in_path(call);
  if (workspace.id == kDefaultWorkspaceId) {
    throw Error(Code::FailedPrecondition,
                "{} holds what is private to each user, and cannot be changed; create another workspace",
                workspace.name);
  }
  return workspace;
}

http::Response members_of(const Call& call, const Workspace& workspace) {
  const OrganisationPtr organisation = call.organisation();
  Json list = Json::array();
  for (const auto& [id, user] : organisation->users) {
    const auto found = user->memberships.find(workspace.id);
    if (found == user->memberships.end()) continue;
    list.push_back({{"userId", id},
                    {"username", user->name},
                    {"role", to_string(found->second.role())},
                    {"roleFromGroups", to_string(found->second.from_provider)}});
  }
  return reply({{"members", list}});
}

http::Response create_workspace(const AccountServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"name", "quota"},
                  {"agentUserGroup", "checkpointStorageConfig", "defaultAuxPool", "defaultComputePool"});
  if (!body.ignored().empty())
    throw Error(Code::Unimplemented, "a workspace has no {}; limit places and pools in the master's config",
                join(body.ignored(), " or "));
  const std::string name = read_display_name(body["name"]);
  if (name.empty() || printable(name) != name || trim(name) != name)
    body["name"].fail("expected a printable name with no space at either end");
  const Workspace workspace =
      services.accounts.save_workspace({.name = name, .quota = read_quota(body["quota"])});
  call.audit("workspace.create", workspace.name);
  return reply({{"workspace", workspace_object(call, workspace)}, {"namespaceBindings", Json::object()}});
}

http::Response list_workspaces(const Call& call) {
  const std::string name = call.query().get("nameCaseSensitive");
  const OrganisationPtr organisation = call.organisation();
  std::vector<const Workspace*> visible;
  for (const auto& [id, workspace] : organisation->workspaces) {
    if (role_on(call.user(), {call.user().id, id}) != Role::None && (name.empty() || name == workspace.name))
      visible.push_back(&workspace);
  }
  const Page page(call.query(), visible.size());
  Json list = Json::array();
  for (std::size_t i = page.begin; i < page.end; ++i) list.push_back(workspace_object(call, *visible[i]));
  return reply({{"workspaces", list}, {"pagination", page.pagination()}});
}

http::Response get_workspace(const Call& call) { return described(call, named_in_path(call)); }

http::Response patch_workspace(const AccountServices& services, const Call& call) {
  Workspace workspace = to_change(call);
  const Setting body = call.body();
  body.allow_keys({"quota"});
  if (body["quota"].present()) workspace.quota = read_quota(body["quota"]);
  services.accounts.save_workspace(workspace);
  call.audit("workspace.change", workspace.name, "quota " + dump_json(quota_object(workspace.quota)));
  return described(call, workspace);
}

http::Response delete_workspace(const AccountServices& services, const Call& call) {
  const Workspace workspace = to_change(call);
  for (const BoardPtr& board : call.directory().boards()) {
    if (board->workspace_id == workspace.id)
      throw Error(Code::FailedPrecondition, "the workspace holds boards, such as {}; delete them first",
                  quote(board->name));
  }
  services.accounts.remove_workspace(workspace.id);
  call.audit("workspace.delete", workspace.name);
  return empty_reply();
}

http::Response list_members(const Call& call) { return members_of(call, named_in_path(call)); }

http::Response put_member(const AccountServices& services, const Call& call) {
  const Workspace workspace = to_change(call);
  const Setting body = call.body();
  body.allow_keys({"role"});
  std::ignore = body["role"].required_text();
  const Role role = parse_role(body["role"].choice({"viewer", "editor", "admin"}, ""));
  services.accounts.change_user(user_named(call, call.item)->id,
                                [&](User& user) { user.memberships[workspace.id].given = role; });
  call.audit("member.set", workspace.name, fmt::format("{} is {}", call.item, to_string(role)));
  return members_of(call, workspace);
}

http::Response remove_member(const AccountServices& services, const Call& call) {
  const Workspace workspace = to_change(call);
  services.accounts.change_user(user_named(call, call.item)->id, [&](User& user) {
    if (user.memberships.erase(workspace.id) == 0)
      throw Error(Code::NotFound, "{} is no member of {}", quote(user.name), quote(workspace.name));
  });
  call.audit("member.remove", workspace.name, call.item);
  return members_of(call, workspace);
}

}  // namespace

RouteTable<AccountServices> workspace_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/workspaces", Admin, Worker, Fail}, create_workspace},
      {{"GET", "/api/v1/workspaces", User, Worker, Retry}, list_workspaces},
      {{"GET", "/api/v1/workspaces/{id}", Viewer, Worker, Retry}, get_workspace},
      {{"PATCH", "/api/v1/workspaces/{id}", Admin, Worker, Fail}, patch_workspace},
      {{"DELETE", "/api/v1/workspaces/{id}", Admin, Worker, Fail}, delete_workspace},
      {{"GET", "/api/v1/workspaces/{id}/members", Viewer, Worker, Retry}, list_members},
      {{"PUT", "/api/v1/workspaces/{id}/members/{item}", Manager, Worker, Retry}, put_member},
      {{"DELETE", "/api/v1/workspaces/{id}/members/{item}", Manager, Worker, Fail}, remove_member},
  };
}

}  // namespace tbhub::master
