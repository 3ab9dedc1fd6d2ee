#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/lookup.hpp"
#include "master/api/objects.hpp"
#include "master/api/submission.hpp"

namespace tbhub::master::api {
namespace {

http::Response described(const Call& call, const Job& job) { return reply({{"job", job_object(call, job)}}); }

Experiment chosen_experiment(const Call& call, const Setting& body) {
  const std::optional<int> workspace = chosen_workspace(call, body["workspaceId"], body["workspace"]);
  if (!body["experimentId"].present()) {
    if (body["experiment"].text().empty())
      body["experiment"].fail("name the experiment that the job joins or begins");
    return experiment_named(call, read_display_name(body["experiment"]), workspace);
  }
  if (body["experiment"].present()) body["experiment"].fail("give either this or experimentId");
  Experiment experiment = experiment_for(call, id_from(body["experimentId"].text(), "experiment"));
  if (workspace && *workspace != experiment.workspace_id)
    body["workspace"].fail("the experiment lies in another");
  return experiment;
}

bool has_status(const Job& job, const std::string& status) {
  if (status == "live" || status == "ended") return job.ended_at.has_value() == (status == "ended");
  return status.empty() || equal_ignoring_case(status, to_string(job.state()));
}

}  // namespace

http::Response submit_job(const Call& call) {
  const Setting body = call.body();
  JobRequest request = read_job_request(body, call.policy());
  return described(call,
                   *submit(call, std::move(request),
                           with_field("experiment", [&] { return chosen_experiment(call, body); }), body));
}

http::Response list_jobs(const Call& call) {
  const http::Query query = call.query();
  const Strings users = query.all("users");
  const std::int64_t experiment = query.count("experimentId");
  const std::int64_t workspace = query.count("workspaceId");
  const std::string search = lower(query.get("search"));
  const std::string status = lower(query.get("status"));
  if (!contains(Strings{"", "live", "ended", "queued", "running", "succeeded", "failed", "cancelled"},
                status)) {
    throw Error(Code::InvalidArgument,
                "status: expected live, ended, queued, running, succeeded, failed or cancelled, not {}",
                quote(status));
  }
  std::vector<JobPtr> jobs = visible_jobs(call);
  std::erase_if(jobs, [&](const JobPtr& job) {
    const auto is_mentioned = [&] {
      return lower(
                 fmt::format("{} {} {} {}", job->id, job->name, job->owner_name, job->spec->experiment_name))
                 .find(search) != std::string::npos;
    };
    return (experiment != 0 && experiment != job->spec->experiment_id) ||
           (workspace != 0 && workspace != job->workspace_id) ||
           (!users.empty() && !contains(users, job->owner_name)) || !has_status(*job, status) ||
           (!search.empty() && !is_mentioned());
  });
  return list_reply("jobs", Page(query, jobs.size()),
                    [&](std::size_t index) { return job_object(call, *jobs[index]); },
                    {{"enabled", call.policy().jobs.enabled}});
}

http::Response get_job(const Call& call) { return described(call, *job_for(call, call.parameter)); }

http::Response cancel_job(const Call& call) {
  cancel(call, *job_for(call, call.parameter));
  return get_job(call);
}

http::Response delete_job(const Call& call) {
  forget(call, {job_for(call, call.parameter)});
  return empty_reply();
}

}  // namespace tbhub::master::api
