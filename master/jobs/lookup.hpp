#pragma once

#include "master/http/call.hpp"

/// Finds jobs for a caller. One that is missing or hidden is a 404.
namespace tbhub::master {

JobPtr job_for(const Call& call, const std::string& id);
/// `id` is the text from the request's path.
const Capture& capture_of(const Job& job, std::string_view id);

/// Returns the jobs that the user may see, newest first.
std::vector<JobPtr> visible_jobs(const Call& call);

}  // namespace tbhub::master
