#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"

namespace tbhub::master::api {
namespace {

struct Use {
  std::int64_t boards = 0;
  std::int64_t memory = 0;
};

Json standing(std::string_view kind, int id, const std::string& name, const Quota& limit, const Use& use) {
  return {{"kind", kind},
          {"id", id},
          {"name", name},
          {"limit", quota_object(limit)},
          {"used", {{"boards", use.boards}, {"memory", use.memory}}}};
}

}  // namespace

http::Response list_quotas(const Call& call) {
  const OrganisationPtr organisation = call.master.accounts.organisation();
  std::map<int, Use> by_user;
  std::map<int, Use> by_workspace;
  for (const BoardPtr& board : call.directory().boards()) {
    if (board->exit_reason != ExitReason::None) continue;
    const UserPtr owner = organisation->user(board->owner_id);
    const bool is_theirs = owner && role_on(*owner, board->ownership()) != Role::None;
    for (Use* use : {&by_user[is_theirs ? owner->id : 0], &by_workspace[board->workspace_id]}) {
      ++use->boards;
      use->memory += board->current().memory_limit;
    }
  }
  for (const JobPtr& job : call.directory().jobs()) {
    if (job->ended_at) continue;
    for (Use* use : {&by_user[job->owner_id], &by_workspace[job->workspace_id]})
      use->memory += job->spec->total_memory();
  }
  Json list = Json::array();
  for (const auto& [id, user] : organisation->users) {
    if (call.user().admin || id == call.user().id)
      list.push_back(
          standing("user", id, user->name, user->quota.or_else(call.policy().user_quota), by_user[id]));
  }
  for (const auto& [id, workspace] : organisation->workspaces) {
    if (id == kDefaultWorkspaceId || role_on(call.user(), {.workspace_id = id}) == Role::None) continue;
    list.push_back(standing("workspace", id, workspace.name,
                            workspace.quota.or_else(call.policy().workspace_quota), by_workspace[id]));
  }
  return reply({{"quotas", list}});
}

}  // namespace tbhub::master::api
