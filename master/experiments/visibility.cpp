#include "master/experiments/visibility.hpp"

#include <nlohmann/json.hpp>

#include "common/protocol/link.hpp"
#include "master/experiments/experiment_tables.hpp"
#include "master/experiments/routes.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {

std::vector<bool> visibility_of(ConnectionPool& database, const Call& call,
                                const protocol::Audience& audience, const Strings& paths) {
  const FolderRights rights(call.policy(), call.organisation(), call.cluster_id());
  Strings ids;
  for (const std::string& path : paths) std::ranges::move(rights.ids_in(path), std::back_inserter(ids));
  const FolderOwners owners = ids.empty() ? FolderOwners() : ExperimentTables(database).folder_owners(ids);
  std::vector<bool> answers;
  for (const std::string& path : paths) answers.push_back(rights.may_see(audience, path, owners));
  return answers;
}

BoardPtr board_of_calling_agent(const Call& call, const std::string& allocation_id) {
  protocol::require_same_version(call.request.headers.get(protocol::kVersionHeader));
  const AgentPtr agent = authenticate_agent(call.request, call.directory());
  // A Kubernetes agent passes on its pods' requests, and names the pod in each.
  const std::string_view pod = call.request.headers.get(protocol::kAllocationHeader);
  const bool runs_it =
      agent && (pod.empty() || pod == allocation_id) && agent->board_allocation_ids.contains(allocation_id);
  return runs_it ? call.directory().board(task_of(allocation_id)) : nullptr;
}

namespace {

http::Response answer_visibility(const ExperimentServices& services, const Call& call) {
  const protocol::VisibilityQuestion question = protocol::decode_visibility_question(call.request.body);
  const std::string agent_id(call.request.headers.get(protocol::kAgentIdHeader));
  if (!board_of_calling_agent(call, question.allocation_id) &&
      !services.has_reader(agent_id, question.allocation_id))
    throw Error(Code::NotFound, "this agent does not run {}", quote(question.allocation_id));
  if (question.folders.size() > protocol::kMaxFoldersPerQuestion)
    throw Error(Code::InvalidArgument, "ask about up to {} folders at a time",
                protocol::kMaxFoldersPerQuestion);
  return reply(visibility_of(services.database, call, question.audience, question.folders));
}

}  // namespace

RouteTable<ExperimentServices> visibility_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", protocol::kVisibilityPath, Access::Agent, Worker, Retry, 16 * kMiB}, answer_visibility},
  };
}

}  // namespace tbhub::master
