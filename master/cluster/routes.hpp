#pragma once

#include "master/cluster/authority.hpp"
#include "master/config/config.hpp"
#include "master/core/control/control.hpp"
#include "master/http/route.hpp"

namespace tbhub::master {

struct ClusterServices {
  /// The config as it was when the master started.
  const Config& config;
  Control& control;
  ConnectionPool& database;
  const Authority& authority;
  const std::atomic<bool>& is_stopping;
  std::function<bool()> is_leader_unreachable;
};

// Each file ends with the routes of its handlers.
RouteTable<ClusterServices> health_routes();
RouteTable<ClusterServices> monitoring_routes();
RouteTable<ClusterServices> agent_routes();

inline RouteTable<ClusterServices> cluster_routes() {
  return joined({health_routes(), monitoring_routes(), agent_routes()});
}

}  // namespace tbhub::master
