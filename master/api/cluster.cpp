#include <nlohmann/json.hpp>

#include "common/base/version.hpp"
#include "master/api/config_objects.hpp"
#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"

namespace tbhub::master::api {
namespace {

/// The release of Determined whose API this is. Its client warns about any other.
constexpr std::string_view kApiVersion = "0.38.1";
constexpr std::string_view kDefaultWorkspaceName = "Uncategorized";

Json default_workspace() {
  return {{"id", kDefaultWorkspaceId},
          {"name", kDefaultWorkspaceName},
          {"archived", false},
          {"immutable", true},
          {"pinned", false},
          {"username", kAdminName},
          {"userId", 1},
          {"numProjects", 1},
          {"numExperiments", 0},
          {"state", "WORKSPACE_STATE_UNSPECIFIED"},
          {"errorMessage", ""}};
}

}  // namespace

http::Response get_health(const Call& /*call*/) { return reply({{"status", "ok"}}); }

http::Response get_readiness(const Call& call) {
  try {
    call.master.database.query("SELECT 1");
  } catch (const Error&) {
    // Anyone may ask, and the cause would name the database's host and user.
    throw Error(Code::Unavailable, "the database is not available");
  }
  call.master.control.require_writable();
  return get_health(call);
}

http::Response get_info(const Call& call) {
  return reply({{"version", kApiVersion},
                {"tbhub_version", version()},
                {"cluster_id", call.master.cluster_id},
                {"master_id", call.master.master_id},
                {"cluster_name", call.master.config.cluster_name}});
}

http::Response get_master(const Call& call) {
  return reply({{"version", kApiVersion},
                {"tbhubVersion", version()},
                {"clusterId", call.master.cluster_id},
                {"masterId", call.master.master_id},
                {"clusterName", call.master.config.cluster_name},
                {"hasCustomLogo", false},
                {"strictJobQueueControl", false}});
}

http::Response get_master_config(const Call& call) {
  return reply({{"config", master_config_object(call.master.config)}});
}

http::Response list_agents(const Call& call) {
  const std::vector<AgentPtr> agents = call.directory().agents();
  const Page page(call.query(), agents.size());
  Json list = Json::array();
  for (std::size_t i = page.begin; i < page.end; ++i) list.push_back(agent_object(call, *agents[i]));
  return reply({{"agents", list}, {"pagination", page.pagination()}});
}

http::Response enable_agent(const Call& call) {
  call.master.control.call(event::SetAgentEnabled{call.parameter, true});
  return empty_reply();
}

http::Response disable_agent(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"drain"}, {"agentId"});
  call.master.control.call(event::SetAgentEnabled{call.parameter, false, body["drain"].boolean(false)});
  return empty_reply();
}

http::Response forget_agent(const Call& call) {
  call.master.control.call(event::ForgetAgent{call.parameter});
  return empty_reply();
}

http::Response list_workspaces(const Call& call) {
  const std::string name = call.query().get("nameCaseSensitive");
  const Page page(call.query(), name.empty() || name == kDefaultWorkspaceName ? 1 : 0);
  Json list = Json::array();
  if (page.begin < page.end) list.push_back(default_workspace());
  return reply({{"workspaces", list}, {"pagination", page.pagination()}});
}

http::Response get_workspace(const Call& call) {
  if (parse_integer(call.parameter) != kDefaultWorkspaceId) {
    throw Error(Code::NotFound, "there is no workspace {}", quote(call.parameter));
  }
  return reply({{"workspace", default_workspace()}});
}

}  // namespace tbhub::master::api
