#pragma once

#include "master/experiments/experiment_tables.hpp"
#include "master/http/call.hpp"

/// Finds experiments and trials for a caller. One that is missing or hidden is a 404. Unless a function is
/// given a role, the caller needs the route's.
namespace tbhub::master {

Experiment experiment_for(ConnectionPool& database, const Call& call, int id,
                          std::optional<Role> needed = {});
/// Returns a filter for what the user may see in that workspace, or in any if its ID is 0.
ExperimentFilter visible_experiments(const Call& call, std::int64_t workspace_id);

std::vector<Trial> trials_for(ConnectionPool& database, const Call& call, const std::vector<int>& ids,
                              std::optional<Role> needed = {});
/// The trial that the path names.
Trial trial_for(ConnectionPool& database, const Call& call);

/// Points an experiment's source at its first trial's files, so that a board goes to an agent that has them.
/// That is nearly always the experiment's own folder.
void point_at_first_trial(ConnectionPool& database, const Call& call, Source& source);

Trial trial_of_task(ConnectionPool& database, const Call& call, const std::string& task_id);
/// Returns the experiment of this name that the user may add to, or else one without an ID, which its first
/// job or import will create.
Experiment experiment_named(ConnectionPool& database, const Call& call, const std::string& name,
                            std::optional<int> workspace_id);

/// Returns the experiment that a request's `experimentId` names, or `experiment_named` for its `experiment`.
Experiment chosen_experiment(ConnectionPool& database, const Call& call, const Setting& body);

}  // namespace tbhub::master
