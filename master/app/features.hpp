#pragma once

#include "master/accounts/routes.hpp"
#include "master/boards/routes.hpp"
#include "master/cluster/routes.hpp"
#include "master/compat/determined/routes.hpp"
#include "master/compat/vertex/routes.hpp"
#include "master/experiments/routes.hpp"
#include "master/http/dispatcher.hpp"
#include "master/logs/routes.hpp"
#include "master/proxy/routes.hpp"
#include "master/uploads/routes.hpp"
#include "master/web/routes.hpp"

namespace tbhub::master {

/// The services that each feature's handlers are given.
struct Features {
  AccountServices accounts;
  BoardServices boards;
  ClusterServices cluster;
  DeterminedServices determined;
  ExperimentServices experiments;
  JobServices jobs;
  LogServices logs;
  ProxyServices proxy;
  UploadServices uploads;
  WebServices web;
};

/// Calls `visit` with each feature's routes, and the member of `Features` that their handlers take.
void for_each_feature(const auto& visit) {
  visit(account_routes(), &Features::accounts);
  visit(board_routes(), &Features::boards);
  visit(cluster_routes(), &Features::cluster);
  visit(determined_routes(), &Features::determined);
  visit(experiment_routes(), &Features::experiments);
  visit(job_routes(), &Features::jobs);
  visit(log_routes(), &Features::logs);
  visit(proxy_routes(), &Features::proxy);
  visit(upload_routes(), &Features::uploads);
  visit(vertex::routes(), &Features::jobs);
  visit(web_routes(), &Features::web);
}

/// The features must outlive the result.
std::vector<BoundRoute> bound_routes(const Features& features);
ErrorStyle error_style();

}  // namespace tbhub::master
