#include "master/jobs/submission.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "master/cluster/pools.hpp"
#include "master/config/storage.hpp"
#include "master/core/model/task_names.hpp"
#include "master/experiments/lookup.hpp"
#include "master/experiments/numbering.hpp"
#include "master/jobs/lookup.hpp"
#include "master/logs/log_tables.hpp"

namespace tbhub::master {
namespace {

/// A repeated request gets the same ID, and so the same job and trial.
std::string id_for(const std::vector<LaunchKey>& keys) {
  return keys.empty() ? random_uuid() : uuid_from_digest(keys.front().key);
}

std::string unused_name(const Directory& directory) {
  const std::vector<JobPtr> jobs = directory.jobs();
  for (int attempt = 0;; ++attempt) {
    std::string name = random_task_name(attempt);
    if (std::ranges::count(jobs, name, &Job::name) == 0) return name;
  }
}

/// Inherited logs lie in Determined's layout, where a board finds those of all trials with one listing.
JobPlace inherited_logs(const Call& call, const JobSpec& spec) {
  return {spec.output.root, trial_folder(call.cluster_id(), spec.experiment_id, spec.trial_id)};
}

void choose_places(const Call& call, const Permissions& permissions, const std::string& id,
                   JobRequest& request, Experiment& experiment) {
  JobSpec& spec = request.spec;
  const bool is_new = experiment.id == 0;
  std::string root = request.output.empty() ? experiment.storage.root : request.output;
  if (root.empty()) root = permissions.personal(call.policy().jobs.output);
  if (root.empty()) root = call.policy().default_storage.root;
  if (root.empty()) {
    throw Error(Code::InvalidArgument,
                "the experiment {} has no output path yet; give one with --output, a folder or a store's URI",
                quote(experiment.name));
  }
  if (is_new && !request.is_output_exact) experiment.storage = read_storage(Setting::from_json(root), {});
  spec.output = {root, request.is_output_exact ? "" : "jobs/" + id};
  spec.inherits_storage = root == experiment.storage.root && !request.is_output_exact && request.logs.empty();
  spec.logs = spec.inherits_storage ? inherited_logs(call, spec)
                                    : JobPlace{root, join_path(spec.output.folder, "logs")};
  if (!request.logs.empty()) spec.logs = {request.logs, id};
}

void locate_paths(const JobServices& services, const Job& job, JobSpec& spec) {
  std::set<std::string> paths(spec.mounts.begin(), spec.mounts.end());
  paths.insert({spec.output.root, spec.logs.root});
  for (const RankGroup& group : spec.groups) {
    for (const std::string& package : group.packages) paths.emplace(folder_of(package));
  }
  PathQuery query{.ownership = job.ownership(), .pool = spec.pool, .agent_id = spec.agent_id};
  for (const std::string& path : paths) {
    if (path.starts_with('/'))
      query.sources.push_back(
          {.uri = path, .experiment_path = spec.inherits_storage && path == spec.output.root ? path : ""});
  }
  LocatedPaths located = services.locator.locate(query);
  if (located.refusal) throw Error(*located.refusal);
  for (Source& source : query.sources) source.location = located.locations[source.uri];
  spec.paths = std::move(query.sources);
}

}  // namespace

JobPtr submit_with_trial(const JobServices& services, const Call& call, JobRequest request,
                         Experiment experiment, const Setting& body) {
  const std::vector<LaunchKey> keys = launch_keys_of(call, body);
  Job job{{.id = id_for(keys),
           .name = request.name.empty() ? unused_name(call.directory()) : request.name,
           .owner_id = call.user().id,
           .owner_name = call.user().name,
           .workspace_id = experiment.workspace_id,
           .launch_keys = keys}};
  const Permissions permissions = call.permissions(job.ownership());
  JobSpec& spec = request.spec;
  spec.experiment_name = experiment.name;
  spec.needs_confinement = !call.user().admin;
  spec.pool = choose_pool(call, permissions, spec.pool, spec.agent_id);
  permissions.require_jobs_enabled();
  choose_places(call, permissions, job.id, request, experiment);
  permissions.require_job(spec);
  locate_paths(services, job, spec);
  // A dry run comes first, so that a refusal leaves no experiment behind.
  job.spec = std::make_shared<JobSpec>(spec);
  if (services.control.call(event::Submit{job, true}).reused) return job_for(call, job.id);

  if (experiment.id == 0)
    experiment = experiment_for(services.database, call,
                                insert_experiment(services.database, services.links, call, experiment));
  spec.experiment_id = experiment.id;
  // A simultaneous first job may have given the experiment other storage.
  if (experiment.storage.root != spec.output.root) spec.inherits_storage = false;
  spec.trial_id = insert_trial(services.database, services.links, call, experiment,
                               Trial{.experiment_id = spec.experiment_id,
                                     .external_id = job.id,
                                     .task_id = job.id,
                                     .name = job.name,
                                     .labels = request.labels,
                                     .hparams = spec.params,
                                     .logs = spec.inherits_storage ? "" : spec.logs.uri(),
                                     .placed_by = spec.inherits_storage ? 0 : job.owner_id});
  if (spec.inherits_storage) spec.logs = inherited_logs(call, spec);
  job.spec = std::make_shared<JobSpec>(spec);
  try {
    services.control.call(event::Submit{job});
  } catch (const Error& error) {
    if (!is_transient(error) && error.code() != Code::AlreadyExists)
      ExperimentTables(services.database).remove_trial(spec.trial_id);
    throw;
  }
  services.refresher.experiment_changed(spec.experiment_id);
  call.audit("job.submit", label_of(job),
             fmt::format("experiment {}{}", spec.experiment_id,
                         spec.service_account.empty() ? "" : " as " + spec.service_account));
  return job_for(call, job.id);
}

void request_cancel(const JobServices& services, const Call& call, const Job& job) {
  services.control.call(event::Cancel{job.id, call.user().name});
  call.audit("job.cancel", label_of(job));
}

void delete_ended_job(const JobServices& services, const Call& call, const Job& job) {
  if (!job.ended_at)
    throw Error(Code::FailedPrecondition, "the job {} has not ended; cancel it first", quote(job.name));
  LogTables(services.database).clear({job.id});
  services.control.call(event::DeleteJobs{{job.id}});
  call.audit("job.delete", label_of(job));
}

}  // namespace tbhub::master
