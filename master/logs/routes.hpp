#pragma once

#include "common/base/worker_pool.hpp"
#include "master/core/database/connection.hpp"
#include "master/http/route.hpp"
#include "master/http/user_load.hpp"

namespace tbhub::master {

struct LogServices {
  ConnectionPool& database;
  UserLoad& load;
  /// The threads that continue a stream.
  WorkerPool& workers;
};

RouteTable<LogServices> log_routes();

}  // namespace tbhub::master
