#pragma once

#include "master/cluster/refresher.hpp"
#include "master/compat/determined/workloads.hpp"
#include "master/config/oidc.hpp"
#include "master/http/route.hpp"

namespace tbhub::master {

struct DeterminedServices {
  ConnectionPool& database;
  Refresher& refresher;
  WorkloadCache& workloads;
  const OidcConfig& oidc;
  std::string cluster_name;
  std::string master_id;
};

// Each file ends with the routes of its handlers.
RouteTable<DeterminedServices> master_info_routes();
RouteTable<DeterminedServices> detached_mode_routes();
RouteTable<DeterminedServices> task_routes();
RouteTable<DeterminedServices> workload_routes();

inline RouteTable<DeterminedServices> determined_routes() {
  return joined({master_info_routes(), detached_mode_routes(), task_routes(), workload_routes()});
}

}  // namespace tbhub::master
