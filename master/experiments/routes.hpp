#pragma once

#include "master/cluster/path_locator.hpp"
#include "master/cluster/refresher.hpp"
#include "master/http/route.hpp"

namespace tbhub::master {

struct ExperimentServices {
  Control& control;
  ConnectionPool& database;
  Links& links;
  PathLocator& locator;
  Refresher& refresher;
  /// The threads that continue a feed.
  WorkerPool& workers;
  /// Says whether an agent has been told to open a reader of summaries.
  std::function<bool(const std::string& agent_id, const std::string& reader_id)> has_reader;
};

// Each file ends with the routes of its handlers.
RouteTable<ExperimentServices> experiment_record_routes();
RouteTable<ExperimentServices> trial_routes();
RouteTable<ExperimentServices> feed_routes();
RouteTable<ExperimentServices> visibility_routes();

inline RouteTable<ExperimentServices> experiment_routes() {
  return joined({experiment_record_routes(), trial_routes(), feed_routes(), visibility_routes()});
}

}  // namespace tbhub::master
