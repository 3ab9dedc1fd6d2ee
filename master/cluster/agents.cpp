#include <nlohmann/json.hpp>

#include "master/cluster/routes.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

Json agent_object(const Call& call, const Agent& agent) {
  Json containers = Json::object();
  for (const std::string& id : agent.board_allocation_ids) {
    const BoardPtr board = call.directory().board(task_of(id));
    if (!board || call.caller.role_on(*board) == Role::None) continue;
    // Determined's containers have no TERMINATING state.
    const AllocationState state =
        board->current().id() == id ? board->current().state : AllocationState::Running;
    containers[id] = {
        {"id", id},
        {"state", state_name(std::clamp(state, AllocationState::Pulling, AllocationState::Running))}};
  }
  const protocol::AgentInfo& info = agent.info;
  return {{"id", agent.id},
          {"version", info.version},
          {"registeredTime", format_time(agent.registered_at)},
          {"enabled", agent.enabled},
          {"draining", agent.draining},
          {"resourcePools", Strings{info.pool}},
          {"addresses", Strings{info.gateway_host}},
          {"gatewayPort", info.gateway_port},
          {"gatewayTls", !info.gateway_fingerprint.empty()},
          {"clockOffset", static_cast<double>(info.clock_offset_us) / 1e6},
          {"slots", Json::object()},
          {"slotStats", {{"typeStats", Json::object()}, {"brandStats", Json::object()}}},
          {"containers", containers},
          {"connected", agent.connected},
          {"awaitsUpgrade", agent.awaits_upgrade()},
          {"runtime", info.runtime},
          {"boards", agent.board_allocation_ids.size()},
          {"maxBoards", call.policy().pool(info.pool).max_boards_per_agent},
          {"memory", info.memory_bytes},
          {"reservedMemory", agent.reserved_memory},
          {"jobs",
           {{"ranks", agent.rank_ids.size()},
            {"cpus", info.jobs.cpus},
            {"reservedCpus", static_cast<double>(agent.reserved_millicpus) / 1000},
            {"gpus", info.jobs.gpus.size()},
            {"reservedGpus", agent.reserved_gpus.size()},
            {"adminsOnly", !info.jobs.is_confining}}},
          {"sharedRoots", info.shared_roots},
          {"localRoots", info.local_roots}};
}

http::Response list_agents(const Call& call) {
  const std::vector<AgentPtr> agents = call.directory().agents();
  const Page page(call.query(), agents.size());
  Json list = Json::array();
  for (std::size_t i = page.begin; i < page.end; ++i) list.push_back(agent_object(call, *agents[i]));
  return reply({{"agents", list}, {"pagination", page.pagination()}});
}

http::Response enable_agent(const ClusterServices& services, const Call& call) {
  services.control.call(event::SetAgentEnabled{call.parameter, true});
  call.audit("agent.enable", call.parameter);
  return empty_reply();
}

http::Response disable_agent(const ClusterServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"drain"}, {"agentId"});
  const bool drain = body["drain"].boolean(false);
  services.control.call(event::SetAgentEnabled{call.parameter, false, drain});
  call.audit(drain ? "agent.drain" : "agent.disable", call.parameter);
  return empty_reply();
}

http::Response forget_agent(const ClusterServices& services, const Call& call) {
  services.control.call(event::ForgetAgent{call.parameter});
  call.audit("agent.forget", call.parameter);
  return empty_reply();
}

}  // namespace

RouteTable<ClusterServices> agent_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/agents", User, Live, Retry}, list_agents},
      {{"DELETE", "/api/v1/agents/{id}", Admin, Worker, Fail}, forget_agent},
      {{"POST", "/api/v1/agents/{id}/enable", Admin, Worker, Retry}, enable_agent},
      {{"POST", "/api/v1/agents/{id}/disable", Admin, Worker, Retry}, disable_agent},
  };
}

}  // namespace tbhub::master
