#pragma once

#include "master/api/call.hpp"
#include "master/store/experiment_store.hpp"

/// Experiments and trials as a caller may see them. What is missing or another's is a 404 that names it.
namespace tbhub::master::api {

/// `noun` names the kind of thing in the error.
int id_from(std::string_view text, std::string_view noun);
Experiment experiment_for(const Call& call, int id);
std::vector<Trial> trials_for(const Call& call, const std::vector<int>& ids);
/// The trial that the path names.
Trial trial_for(const Call& call);
Trial trial_of_task(const Call& call, const std::string& task_id);

}  // namespace tbhub::master::api
