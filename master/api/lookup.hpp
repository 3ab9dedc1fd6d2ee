#pragma once

#include "master/api/call.hpp"
#include "master/core/store/experiment_store.hpp"

/// Things as a caller may see them. What is missing or hidden is a 404 that names it. Unless a function is
/// given a role, the caller needs the one that the route asks for.
namespace tbhub::master::api {

/// `noun` names the kind of thing in the error.
int id_from(std::string_view text, std::string_view noun);
Experiment experiment_for(const Call& call, int id, std::optional<Role> needed = {});
/// An experiment, by Vertex AI's name for it.
Experiment tensorboard_for(const Call& call, const std::string& id,
                           std::optional<Role> needed = std::nullopt);
/// Lets pass what the user may see, in that workspace or with 0 in any.
ExperimentFilter visible_experiments(const Call& call, std::int64_t workspace_id);
std::vector<Trial> trials_for(const Call& call, const std::vector<int>& ids, std::optional<Role> needed = {});
/// The trial that the path names.
Trial trial_for(const Call& call);
Trial trial_of_task(const Call& call, const std::string& task_id);

JobPtr job_for(const Call& call, const std::string& id);
/// `id` is as the path has it.
const Capture& capture_of(const Job& job, std::string_view id);
/// The board or the job that the path names.
TaskPtr task_for(const Call& call);
/// Those that the user may see, newest first.
std::vector<JobPtr> visible_jobs(const Call& call);

Workspace workspace_for(const Call& call, int id);
/// The one that a request chooses for a new board or experiment, by its ID or its name.
std::optional<int> chosen_workspace(const Call& call, const Setting& id, const Setting& name);

UserPtr user_with_id(const Call& call, std::string_view id);
UserPtr user_named(const Call& call, std::string_view name);

}  // namespace tbhub::master::api
