#include <nlohmann/json.hpp>

#include "master/compat/vertex/jobs.hpp"

namespace tbhub::master::vertex {
namespace {

/// The status codes of gRPC that our `Code` lacks.
constexpr int kCancelled = 1;

std::string_view state_name(const Job& job) {
  if (job.state() == JobState::Starting) return "PENDING";
  if (job.state() == JobState::Stopping)
    return job.exit_reason == ExitReason::Killed ? "CANCELLING" : "RUNNING";
  return to_string(job.state());
}

int error_code(const Job& job) {
  if (job.exit_reason == ExitReason::Killed) return kCancelled;
  if (job.exit_reason == ExitReason::Expired) return static_cast<int>(Code::DeadlineExceeded);
  if (job.exit_reason == ExitReason::OutOfMemory) return static_cast<int>(Code::ResourceExhausted);
  // As on Vertex AI, a command that fails is the caller's fault.
  return static_cast<int>(job.exit_reason == ExitReason::AgentLost ? Code::Unavailable
                                                                   : Code::InvalidArgument);
}

}  // namespace

bool is_in(Collection collection, const Job& job) {
  if (job.spec->vertex_parent.empty()) return false;
  return collection == Collection::CustomJobs ||
         Json::parse(job.spec->vertex_view).contains("trainingTaskDefinition");
}

Json resource_of(Collection collection, const Job& job) {
  const bool is_pipeline = collection == Collection::TrainingPipelines;
  const std::string custom_job = fmt::format("{}/customJobs/{}", job.spec->vertex_parent, job.id);
  Json resource = Json::parse(job.spec->vertex_view);
  resource.update(
      {{"name",
        is_pipeline ? fmt::format("{}/trainingPipelines/{}", job.spec->vertex_parent, job.id) : custom_job},
       {"displayName", job.name},
       {"state", fmt::format("{}_STATE_{}", is_pipeline ? "PIPELINE" : "JOB", state_name(job))},
       {"createTime", format_time(job.created_at)},
       {"updateTime", format_time(job.ended_at.value_or(job.started_at().value_or(job.created_at)))}});
  if (job.started_at()) resource["startTime"] = format_time(*job.started_at());
  if (job.ended_at) resource["endTime"] = format_time(*job.ended_at);
  if (job.ended_at && job.state() != JobState::Succeeded)
    resource["error"] = {{"code", error_code(job)}, {"message", job.exit_message}};
  if (is_pipeline)
    resource.update({{"trainingTaskInputs", resource["jobSpec"]},
                     {"trainingTaskMetadata", {{"backingCustomJob", custom_job}}}});
  resource.erase(is_pipeline ? "jobSpec" : "trainingTaskDefinition");
  return resource;
}

}  // namespace tbhub::master::vertex
