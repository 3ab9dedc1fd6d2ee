#include <nlohmann/json.hpp>

#include "common/base/version.hpp"
#include "master/api/config_objects.hpp"
#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"

namespace tbhub::master::api {
namespace {

/// The release of Determined whose API this is. Its client warns about any other.
constexpr std::string_view kApiVersion = "0.38.1";

}  // namespace

http::Response get_health(const Call& /*call*/) { return reply({{"status", "ok"}}); }

http::Response get_readiness(const Call& call) {
  if (call.master.is_stopping) throw Error(Code::Unavailable, "the master is stopping");
  if (call.master.forwarder.is_stranded())
    throw Error(Code::Unavailable, "the leading master cannot be reached");
  try {
    call.master.database.query("SELECT 1");
  } catch (const Error&) {
    // Anyone may ask, and the cause would name the database's host and user.
    throw Error(Code::Unavailable, "the database is not available");
  }
  return reply(
      {{"status", "ok"}, {"role", call.master.control.standing().epoch() == 0 ? "follower" : "leader"}});
}

http::Response get_info(const Call& call) {
  return reply({{"version", kApiVersion},
                {"tbhub_version", version()},
                {"cluster_id", call.master.cluster_id},
                {"master_id", call.master.master_id},
                {"cluster_name", call.master.config.cluster_name}});
}

http::Response get_master(const Call& call) {
  const OidcConfig& oidc = call.master.config.oidc;
  Json providers = Json::array();
  if (!oidc.issuer.empty())
    providers.push_back({{"name", oidc.label},
                         {"ssoUrl", call.base_url() + "/oidc/sso"},
                         {"type", "OIDC"},
                         {"alwaysRedirect", false}});
  return reply({{"version", kApiVersion},
                {"tbhubVersion", version()},
                {"clusterId", call.master.cluster_id},
                {"masterId", call.master.master_id},
                {"clusterName", call.master.config.cluster_name},
                {"ssoProviders", providers},
                {"hasCustomLogo", false},
                {"strictJobQueueControl", false}});
}

http::Response get_master_config(const Call& call) {
  return reply({{"config", master_config_object(call.master.config, call.policy())}});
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
  call.audit("agent.enable", call.parameter);
  return empty_reply();
}

http::Response disable_agent(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"drain"}, {"agentId"});
  const bool drain = body["drain"].boolean(false);
  call.master.control.call(event::SetAgentEnabled{call.parameter, false, drain});
  call.audit(drain ? "agent.drain" : "agent.disable", call.parameter);
  return empty_reply();
}

http::Response forget_agent(const Call& call) {
  call.master.control.call(event::ForgetAgent{call.parameter});
  call.audit("agent.forget", call.parameter);
  return empty_reply();
}

}  // namespace tbhub::master::api
