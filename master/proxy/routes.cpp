#include "master/proxy/routes.hpp"

namespace tbhub::master {
namespace {

http::Response get_shared_asset(const ProxyServices& services, const Call& call) {
  return services.assets.serve(call.parameter, call.request.accepts_gzip());
}

}  // namespace

RouteTable<ProxyServices> proxy_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/static/tensorboard/{path}", Open, Worker, Retry}, get_shared_asset},
  };
}

}  // namespace tbhub::master
