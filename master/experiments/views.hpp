#pragma once

#include "master/experiments/model/experiment.hpp"
#include "master/http/call.hpp"

/// Experiments and trials as the API shows them.
namespace tbhub::master {

Json experiment_object(const Call& call, const Experiment& experiment);
Json trial_object(const Call& call, const Experiment& experiment, const Trial& trial);

}  // namespace tbhub::master
