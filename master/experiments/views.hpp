#pragma once

#include "master/experiments/summary_table.hpp"
#include "master/http/call.hpp"

/// Experiments and trials as the API shows them.
namespace tbhub::master {

/// These two return a name for the audit trail.
std::string label_of(const Experiment& experiment);
std::string label_of(const Trial& trial);
/// Returns where the trial's event files lie, if anywhere.
std::string logs_of(const Call& call, const Experiment& experiment, const Trial& trial);

Json experiment_object(const Call& call, const Experiment& experiment);
Json trial_object(const Call& call, const Experiment& experiment, const Trial& trial,
                  const TrialSummary& summary);

}  // namespace tbhub::master
