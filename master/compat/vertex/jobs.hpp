#pragma once

#include "master/jobs/job_request.hpp"

/// Jobs as Vertex AI's `CustomJob`s and `TrainingPipeline`s. A pipeline and its backing job are one job.
namespace tbhub::master::vertex {

enum class Collection : std::uint8_t { CustomJobs, TrainingPipelines };

struct Request {
  JobRequest job;
  /// The last part of the tensorboard's name, if the request gives one.
  std::string tensorboard_id;
};

/// `parent` is `projects/P/locations/L`. Throws an `Error` that names the field at fault.
Request read_job(Collection collection, const Setting& body, const std::string& parent, const Policy& policy);

bool is_in(Collection collection, const Job& job);
Json resource_of(Collection collection, const Job& job);

}  // namespace tbhub::master::vertex
