#pragma once

#include "master/jobs/routes.hpp"

namespace tbhub::master::vertex {

// Each file ends with the routes of its handlers.
RouteTable<JobServices> tensorboard_routes();
RouteTable<JobServices> custom_job_routes();

inline RouteTable<JobServices> routes() { return joined({tensorboard_routes(), custom_job_routes()}); }

}  // namespace tbhub::master::vertex
