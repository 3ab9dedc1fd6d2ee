// Vertex AI's customJobs and trainingPipelines.

#include <nlohmann/json.hpp>

#include "master/compat/vertex/jobs.hpp"
#include "master/compat/vertex/lookup.hpp"
#include "master/compat/vertex/replies.hpp"
#include "master/experiments/lookup.hpp"
#include "master/http/replies.hpp"
#include "master/jobs/lookup.hpp"
#include "master/jobs/submission.hpp"

namespace tbhub::master::vertex {
namespace {

std::string collection_name(const Call& call) { return std::string(split(call.request.path(), '/').at(5)); }

Collection collection_of(const Call& call) {
  return collection_name(call) == "customJobs" ? Collection::CustomJobs : Collection::TrainingPipelines;
}

JobPtr named_job(const Call& call) {
  JobPtr job = job_for(call, call.parameter);
  if (!is_in(collection_of(call), *job))
    throw Error(Code::NotFound, "the job {} is not one of the {}", job->id, collection_name(call));
  return job;
}

http::Response create_vertex_job(const JobServices& services, const Call& call) {
  const Setting body = call.body();
  Request request = read_job(collection_of(call), body, parent_in(call.request.path()), call.policy());
  Experiment experiment = request.tensorboard_id.empty()
                              ? experiment_named(services.database, call, request.job.name, {})
                              : tensorboard_for(services.database, call, request.tensorboard_id);
  return reply(resource_of(collection_of(call), *submit_with_trial(services, call, std::move(request.job),
                                                                   std::move(experiment), body)));
}

http::Response list_vertex_jobs(const Call& call) {
  const Collection collection = collection_of(call);
  const std::string parent = parent_in(call.request.path());
  std::vector<Json> resources;
  for (const JobPtr& job : visible_jobs(call)) {
    if (job->spec->vertex_parent == parent && is_in(collection, *job))
      resources.push_back(resource_of(collection, *job));
  }
  return reply(page_of(collection_name(call), std::move(resources), call.query()));
}

http::Response get_vertex_job(const Call& call) {
  return reply(resource_of(collection_of(call), *named_job(call)));
}

http::Response cancel_vertex_job(const JobServices& services, const Call& call) {
  request_cancel(services, call, *named_job(call));
  return empty_reply();
}

http::Response delete_vertex_job(const JobServices& services, const Call& call) {
  delete_ended_job(services, call, *named_job(call));
  return reply(deletion_in(parent_in(call.request.path())));
}

}  // namespace

RouteTable<JobServices> custom_job_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/v1/projects/{project}/locations/{location}/customJobs", Editor, AskAgent, RetryWithKey},
       create_vertex_job},
      {{"GET", "/v1/projects/{project}/locations/{location}/customJobs", User, Worker, Retry},
       list_vertex_jobs},
      {{"GET", "/v1/projects/{project}/locations/{location}/customJobs/{id}", Viewer, Worker, Retry},
       get_vertex_job},
      {{"POST", "/v1/projects/{project}/locations/{location}/customJobs/{id}:cancel", Editor, Worker, Retry},
       cancel_vertex_job},
      {{"DELETE", "/v1/projects/{project}/locations/{location}/customJobs/{id}", Editor, Worker, Fail},
       delete_vertex_job},
      {{"POST", "/v1/projects/{project}/locations/{location}/trainingPipelines", Editor, AskAgent,
        RetryWithKey},
       create_vertex_job},
      {{"GET", "/v1/projects/{project}/locations/{location}/trainingPipelines", User, Worker, Retry},
       list_vertex_jobs},
      {{"GET", "/v1/projects/{project}/locations/{location}/trainingPipelines/{id}", Viewer, Worker, Retry},
       get_vertex_job},
      {{"POST", "/v1/projects/{project}/locations/{location}/trainingPipelines/{id}:cancel", Editor, Worker,
        Retry},
       cancel_vertex_job},
      {{"DELETE", "/v1/projects/{project}/locations/{location}/trainingPipelines/{id}", Editor, Worker, Fail},
       delete_vertex_job},
  };
}

}  // namespace tbhub::master::vertex
