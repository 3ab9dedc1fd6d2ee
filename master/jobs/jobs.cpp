#include <nlohmann/json.hpp>

#include "master/config/values.hpp"
#include "master/core/model/stored_json.hpp"
#include "master/experiments/lookup.hpp"
#include "master/http/replies.hpp"
#include "master/jobs/lookup.hpp"
#include "master/jobs/submission.hpp"

namespace tbhub::master {
namespace {

Json job_object(const Call& call, const Job& job) {
  const JobSpec& spec = *job.spec;
  Json ranks = Json::array();
  for (const Allocation& rank : job.allocations) {
    const RankGroup& size = spec.group_of(rank_of(rank));
    ranks.push_back({{"rank", rank_of(rank)},
                     {"state", state_name(rank.state)},
                     {"agentId", rank.agent_id},
                     {"cpus", size.cpus},
                     {"memory", size.memory_bytes},
                     {"gpus", size.gpus},
                     {"gpuIds", rank.gpus},
                     {"exitReason", to_string(rank.exit_reason)}});
  }
  const RankGroup& first = spec.group_of(0);
  Strings command = first.module.empty() ? first.command : Strings{"python3", "-m", first.module};
  command.insert(command.end(), first.arguments.begin(), first.arguments.end());
  return {
      {"id", job.id},
      {"name", job.name},
      {"state", fmt::format("STATE_{}", to_string(job.state()))},
      {"username", job.owner_name},
      {"userId", job.owner_id},
      {"workspaceId", job.workspace_id},
      {"workspaceName", workspace_name(call, job.workspace_id)},
      {"role", to_string(role_on(call.user(), job.ownership()))},
      {"experimentId", spec.experiment_id},
      {"experimentName", spec.experiment_name},
      {"trialId", spec.trial_id},
      {"tensorboardUrl", fmt::format("{}/experiments/{}/tensorboard", call.base_url(), spec.experiment_id)},
      {"params", Json::parse(spec.params)},
      {"command", command},
      {"image", first.image.empty() ? call.policy().defaults.image : first.image},
      {"environment", redacted(first.environment)},
      {"workDir", spec.work_dir},
      {"mounts", spec.mounts},
      {"output", spec.output.uri()},
      {"logs", spec.logs.uri()},
      {"serviceAccount", spec.service_account},
      {"resourcePool", spec.pool},
      {"priority", spec.priority},
      {"timeout", spec.timeout / 1s},
      {"ranks", ranks},
      {"monitored", job.is_monitored},
      {"nonFinite", job.non_finite ? Json(*job.non_finite) : Json()},
      {"submitTime", format_time(job.created_at)},
      {"startTime", time_or_null(job.started_at())},
      {"endTime", time_or_null(job.ended_at)},
      {"waitReason", job.wait_reason},
      {"exitCode", job.exit_code < 0 ? Json() : Json(job.exit_code)},
      {"exitReason", to_string(job.exit_reason)},
      {"exitMessage", job.exit_message}};
}

http::Response described(const Call& call, const Job& job) { return reply({{"job", job_object(call, job)}}); }

bool has_status(const Job& job, const std::string& status) {
  if (status == "live" || status == "ended") return job.ended_at.has_value() == (status == "ended");
  return status.empty() || equal_ignoring_case(status, to_string(job.state()));
}

http::Response submit_job(const JobServices& services, const Call& call) {
  const Setting body = call.body();
  JobRequest request = read_job_request(body, call.policy());
  return described(
      call,
      *submit_with_trial(
          services, call, std::move(request),
          with_field("experiment", [&] { return chosen_experiment(services.database, call, body); }), body));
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

http::Response cancel_job(const JobServices& services, const Call& call) {
  request_cancel(services, call, *job_for(call, call.parameter));
  return get_job(call);
}

http::Response delete_job(const JobServices& services, const Call& call) {
  delete_ended_job(services, call, *job_for(call, call.parameter));
  return empty_reply();
}

}  // namespace

RouteTable<JobServices> job_lifecycle_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/jobs", Editor, AskAgent, RetryWithKey}, submit_job},
      {{"GET", "/api/v1/jobs", User, Live, Retry}, list_jobs},
      {{"GET", "/api/v1/jobs/{id}", Viewer, Live, Retry}, get_job},
      {{"POST", "/api/v1/jobs/{id}/cancel", Editor, Worker, Retry}, cancel_job},
      {{"DELETE", "/api/v1/jobs/{id}", Editor, Worker, Fail}, delete_job},
  };
}

}  // namespace tbhub::master
