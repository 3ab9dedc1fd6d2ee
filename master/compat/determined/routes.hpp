#pragma once

#include "master/cluster/refresher.hpp"
#include "master/config/oidc.hpp"
#include "master/http/route.hpp"

namespace tbhub::master {

struct DeterminedServices {
  ConnectionPool& database;
  Refresher& refresher;
  const OidcConfig& oidc;
  std::string cluster_name;
  std::string master_id;
};

// Each file ends with the routes of its handlers.
RouteTable<DeterminedServices> master_info_routes();
RouteTable<DeterminedServices> detached_mode_routes();
RouteTable<DeterminedServices> task_routes();

inline RouteTable<DeterminedServices> determined_routes() {
  return joined({master_info_routes(), detached_mode_routes(), task_routes()});
}

}  // namespace tbhub::master
