#pragma once

#include "master/experiments/model/experiment.hpp"
#include "master/http/call.hpp"
#include "master/jobs/job_request.hpp"
#include "master/jobs/routes.hpp"

/// Submits, cancels and deletes jobs, for tbhub's routes and for Vertex AI's.
namespace tbhub::master {

/// Makes the job and its trial, or neither. `body` tells a repeat from another request with the same key.
JobPtr submit_with_trial(const JobServices& services, const Call& call, JobRequest request,
                         Experiment experiment, const Setting& body);
void request_cancel(const JobServices& services, const Call& call, const Job& job);
/// The job's trial and files stay.
void delete_ended_job(const JobServices& services, const Call& call, const Job& job);

}  // namespace tbhub::master
