#pragma once

#include "master/api/call.hpp"
#include "master/core/model/experiment.hpp"
#include "master/core/model/job_request.hpp"

/// The life of a job, for our routes and for Vertex AI's.
namespace tbhub::master::api {

/// The one of this name that the user may add to, or else one with no ID, which its first job will make.
Experiment experiment_named(const Call& call, const std::string& name, std::optional<int> workspace_id);
/// Makes the job and its trial, or neither. `body` tells a repeat from another request with the same key.
JobPtr submit(const Call& call, JobRequest request, Experiment experiment, const Setting& body);
void cancel(const Call& call, const Job& job);
/// Their trials and files stay.
void forget(const Call& call, const std::vector<JobPtr>& jobs);

}  // namespace tbhub::master::api
