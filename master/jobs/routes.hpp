#pragma once

#include "master/cluster/path_locator.hpp"
#include "master/cluster/refresher.hpp"
#include "master/http/route.hpp"
#include "master/http/user_load.hpp"

namespace tbhub::master {

struct JobServices {
  Control& control;
  ConnectionPool& database;
  Links& links;
  PathLocator& locator;
  Refresher& refresher;
  UserLoad& load;
  WorkerPool& downloads;
};

// Each file ends with the routes of its handlers.
RouteTable<JobServices> job_lifecycle_routes();
RouteTable<JobServices> capture_routes();
RouteTable<JobServices> trace_routes();

inline RouteTable<JobServices> job_routes() {
  return joined({job_lifecycle_routes(), capture_routes(), trace_routes()});
}

}  // namespace tbhub::master
