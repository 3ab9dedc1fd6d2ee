// What Determined's clients ask of a master before anything else, and the link that `det` prints.

#include <nlohmann/json.hpp>

#include "common/base/version.hpp"
#include "master/compat/determined/routes.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

/// The release of Determined whose API tbhub serves. Determined's client warns about any other version.
constexpr std::string_view kApiVersion = "0.38.1";

http::Response get_info(const DeterminedServices& services, const Call& call) {
  return reply({{"version", kApiVersion},
                {"tbhub_version", version()},
                {"cluster_id", call.cluster_id()},
                {"master_id", services.master_id},
                {"cluster_name", services.cluster_name}});
}

http::Response get_master(const DeterminedServices& services, const Call& call) {
  const OidcConfig& oidc = services.oidc;
  Json providers = Json::array();
  if (!oidc.issuer.empty())
    providers.push_back({{"name", oidc.label},
                         {"ssoUrl", call.base_url() + "/oidc/sso"},
                         {"type", "OIDC"},
                         {"alwaysRedirect", false}});
  return reply({{"version", kApiVersion},
                {"tbhubVersion", version()},
                {"clusterId", call.cluster_id()},
                {"masterId", services.master_id},
                {"clusterName", services.cluster_name},
                {"ssoProviders", providers},
                {"hasCustomLogo", false},
                {"strictJobQueueControl", false}});
}

http::Response redirect_to_board(const Call& call) {
  // `det` puts the board's description after its ID, slashes and all.
  return http::redirect(
      303, fmt::format("{}/proxy/{}/", call.request.path_prefix,
                       http::percent_encode(call.parameter.substr(0, call.parameter.find('/')))));
}

}  // namespace

RouteTable<DeterminedServices> master_info_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/info", Open, Inline, Retry}, get_info},
      {{"GET", "/api/v1/master", Open, Inline, Retry}, get_master},
      {{"GET", "/det/interactive/{path}", Open, Inline, Retry}, redirect_to_board},
  };
}

}  // namespace tbhub::master
