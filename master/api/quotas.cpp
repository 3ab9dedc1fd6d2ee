#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"
#include "master/core/scheduler/quotas.hpp"

namespace tbhub::master::api {
namespace {

Json standing(std::string_view kind, int id, const std::string& name, const Quota& limit,
              const scheduler::QuotaUse& use) {
  return {{"kind", kind},
          {"id", id},
          {"name", name},
          {"limit", quota_object(limit)},
          {"used", {{"boards", use.boards}, {"memory", use.memory()}}}};
}

}  // namespace

http::Response list_quotas(const Call& call) {
  const OrganisationPtr organisation = call.master.accounts.organisation();
  using Kind = scheduler::QuotaHolder::Kind;
  auto uses = scheduler::quota_use_of(call.directory().boards(), call.directory().jobs(), *organisation);
  Json list = Json::array();
  for (const auto& [id, user] : organisation->users) {
    if (call.user().admin || id == call.user().id)
      list.push_back(standing("user", id, user->name, user->quota.or_else(call.policy().user_quota),
                              uses[{Kind::User, id}]));
  }
  for (const auto& [id, workspace] : organisation->workspaces) {
    if (id == kDefaultWorkspaceId || role_on(call.user(), {.workspace_id = id}) == Role::None) continue;
    list.push_back(standing("workspace", id, workspace.name,
                            workspace.quota.or_else(call.policy().workspace_quota),
                            uses[{Kind::Workspace, id}]));
  }
  return reply({{"quotas", list}});
}

}  // namespace tbhub::master::api
