#include <nlohmann/json.hpp>

#include "master/accounts/routes.hpp"
#include "master/accounts/views.hpp"
#include "master/core/scheduler/quotas.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

Json quota_entry(std::string_view kind, int id, const std::string& name, const Quota& limit,
                 const scheduler::QuotaUse& use) {
  return {{"kind", kind},
          {"id", id},
          {"name", name},
          {"limit", quota_object(limit)},
          {"used", {{"boards", use.boards}, {"memory", use.memory()}}}};
}

http::Response list_quotas(const Call& call) {
  const OrganisationPtr organisation = call.organisation();
  using Holder = scheduler::QuotaHolder::Kind;
  auto uses = scheduler::quota_use_of(call.directory().boards(), call.directory().jobs(), *organisation);
  Json list = Json::array();
  for (const auto& [id, user] : organisation->users) {
    if (call.user().admin || id == call.user().id)
      list.push_back(quota_entry("user", id, user->name, user->quota.or_else(call.policy().user_quota),
                                 uses[{Holder::User, id}]));
  }
  for (const auto& [id, workspace] : organisation->workspaces) {
    if (id == kDefaultWorkspaceId || role_on(call.user(), {.workspace_id = id}) == Role::None) continue;
    list.push_back(quota_entry("workspace", id, workspace.name,
                               workspace.quota.or_else(call.policy().workspace_quota),
                               uses[{Holder::Workspace, id}]));
  }
  return reply({{"quotas", list}});
}

}  // namespace

RouteTable<AccountServices> quota_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/quotas", User, Worker, Retry}, list_quotas},
  };
}

}  // namespace tbhub::master
