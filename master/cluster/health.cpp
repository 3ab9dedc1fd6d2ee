// What a master says of itself.

#include <nlohmann/json.hpp>

#include "common/protocol/enrolment.hpp"
#include "master/cluster/routes.hpp"
#include "master/config/effective.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

http::Response get_health(const Call& /*call*/) { return reply({{"status", "ok"}}); }

http::Response get_readiness(const ClusterServices& services, const Call& /*call*/) {
  if (services.is_stopping) throw Error(Code::Unavailable, "the master is stopping");
  if (services.is_leader_unreachable())
    throw Error(Code::Unavailable, "the leading master cannot be reached");
  try {
    services.database.query("SELECT 1");
  } catch (const Error&) {
    // Anyone may ask, and the cause would name the database's host and user.
    throw Error(Code::Unavailable, "the database is not available");
  }
  return reply(
      {{"status", "ok"}, {"role", services.control.leader_state().epoch() == 0 ? "follower" : "leader"}});
}

http::Response get_master_config(const ClusterServices& services, const Call& call) {
  return reply({{"config", master_config_object(services.config, call.policy())}});
}

http::Response get_authority(const ClusterServices& services, const Call& /*call*/) {
  return {.headers = {{"Content-Type", "application/x-pem-file"}, {"Cache-Control", "no-store"}},
          .body = services.authority.certificate()};
}

}  // namespace

RouteTable<ClusterServices> health_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/healthz", Open, Inline, Retry}, get_health},
      {{"GET", "/readyz", Open, Health, Retry}, get_readiness},
      {{"GET", protocol::kAuthorityPath, Open, Inline, Retry}, get_authority},
      {{"GET", "/api/v1/master/config", Admin, Inline, Retry}, get_master_config},
  };
}

}  // namespace tbhub::master
