// Vertex AI's customJobs and trainingPipelines.

#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/lookup.hpp"
#include "master/api/submission.hpp"
#include "master/vertex/jobs.hpp"
#include "master/vertex/replies.hpp"

namespace tbhub::master::api {
namespace {

using vertex::Collection;

std::string collection_name(const Call& call) { return std::string(split(call.request.path(), '/').at(5)); }

Collection collection_of(const Call& call) {
  return collection_name(call) == "customJobs" ? Collection::CustomJobs : Collection::TrainingPipelines;
}

JobPtr named_job(const Call& call) {
  JobPtr job = job_for(call, call.parameter);
  if (!vertex::is_in(collection_of(call), *job))
    throw Error(Code::NotFound, "the job {} is not one of the {}", job->id, collection_name(call));
  return job;
}

}  // namespace

http::Response create_vertex_job(const Call& call) {
  const Setting body = call.body();
  vertex::Request request =
      vertex::read_job(collection_of(call), body, vertex::parent_in(call.request.path()), call.policy());
  Experiment experiment = request.tensorboard_id.empty() ? experiment_named(call, request.job.name, {})
                                                         : tensorboard_for(call, request.tensorboard_id);
  return reply(vertex::resource_of(collection_of(call),
                                   *submit(call, std::move(request.job), std::move(experiment), body)));
}

http::Response list_vertex_jobs(const Call& call) {
  const Collection collection = collection_of(call);
  const std::string parent = vertex::parent_in(call.request.path());
  std::vector<Json> resources;
  for (const JobPtr& job : visible_jobs(call)) {
    if (job->spec->vertex_parent == parent && vertex::is_in(collection, *job))
      resources.push_back(vertex::resource_of(collection, *job));
  }
  return reply(vertex::page_of(collection_name(call), std::move(resources), call.query()));
}

http::Response get_vertex_job(const Call& call) {
  return reply(vertex::resource_of(collection_of(call), *named_job(call)));
}

http::Response cancel_vertex_job(const Call& call) {
  cancel(call, *named_job(call));
  return empty_reply();
}

http::Response delete_vertex_job(const Call& call) {
  forget(call, {named_job(call)});
  return reply(vertex::deletion_in(vertex::parent_in(call.request.path())));
}

}  // namespace tbhub::master::api
