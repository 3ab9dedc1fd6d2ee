#pragma once

#include "master/api/call.hpp"
#include "master/core/model/experiment.hpp"

/// An ID names a folder in storage. A database that has gone back in time would issue IDs whose folders hold
/// other people's files, so these two ask the agents first, and pass over any ID whose folder exists.
namespace tbhub::master::api {

/// Both return the ID, as `ExperimentStore::add` does.
int store_experiment(const Call& call, const Experiment& experiment);
int store_trial(const Call& call, const Experiment& experiment, const Trial& trial);

}  // namespace tbhub::master::api
