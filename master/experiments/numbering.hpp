#pragma once

#include "master/cluster/links.hpp"
#include "master/experiments/model/experiment.hpp"
#include "master/http/call.hpp"

/// An ID names a folder in storage. A restored database could issue IDs whose folders hold other people's
/// files, so these functions ask the agents first, and skip any ID whose folder exists.
namespace tbhub::master {

/// Both return the ID, as `ExperimentTables::add` does.
int insert_experiment(ConnectionPool& database, Links& links, const Call& call, const Experiment& experiment);
int insert_trial(ConnectionPool& database, Links& links, const Call& call, const Experiment& experiment,
                 const Trial& trial);

}  // namespace tbhub::master
