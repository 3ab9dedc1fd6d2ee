#include "master/api/lookup.hpp"

namespace tbhub::master::api {
namespace {

/// False if the thing is hidden from the caller. Throws if they see it, but lack the role.
bool is_open_to(const Call& call, Ownership thing, std::optional<Role> needed = {}) {
  const Role held = role_on(call.user(), thing);
  if (held != Role::None) require_role(held, needed.value_or(call.needed));
  return held != Role::None;
}

}  // namespace

int id_from(std::string_view text, std::string_view noun) {
  const std::optional<std::int64_t> id = parse_integer(text);
  if (!id || *id < 0 || *id > std::numeric_limits<int>::max())
    throw Error(Code::NotFound, "there is no {} {}", noun, quote(text));
  return static_cast<int>(*id);
}

Experiment experiment_for(const Call& call, int id, std::optional<Role> needed) {
  std::optional<Experiment> experiment = ExperimentStore(call.master.database).experiment(id);
  if (!experiment || !is_open_to(call, experiment->ownership(), needed))
    throw Error(Code::NotFound, "there is no experiment {}", id);
  return std::move(*experiment);
}

Experiment tensorboard_for(const Call& call, const std::string& id, std::optional<Role> needed) {
  std::optional<Experiment> experiment =
      ExperimentStore(call.master.database).experiment(id_from(id, "tensorboard"));
  if (!experiment || !is_open_to(call, experiment->ownership(), needed))
    throw Error(Code::NotFound, "there is no tensorboard {}", quote(id));
  return std::move(*experiment);
}

ExperimentFilter visible_experiments(const Call& call, std::int64_t workspace_id) {
  ExperimentFilter filter;
  const OrganisationPtr organisation = call.master.accounts.organisation();
  for (const auto& [id, workspace] : organisation->workspaces) {
    if (workspace_id != 0 && workspace_id != id) continue;
    if (id == kDefaultWorkspaceId) filter.private_to = call.user().id;
    if (role_on(call.user(), {.workspace_id = id}) != Role::None) filter.workspace_ids.push_back(id);
  }
  return filter;
}

std::vector<Trial> trials_for(const Call& call, const std::vector<int>& ids, std::optional<Role> needed) {
  std::vector<Trial> trials = ExperimentStore(call.master.database).trials(ids);
  for (const int id : ids) {
    const auto found = std::ranges::lower_bound(trials, id, {}, &Trial::id);
    if (found == trials.end() || found->id != id || !is_open_to(call, found->ownership, needed))
      throw Error(Code::NotFound, "there is no trial {}", id);
  }
  return trials;
}

Trial trial_for(const Call& call) { return trials_for(call, {id_from(call.parameter, "trial")}).front(); }

Trial trial_of_task(const Call& call, const std::string& task_id) {
  std::optional<Trial> trial = ExperimentStore(call.master.database).trial_of_task(task_id);
  if (!trial || !is_open_to(call, trial->ownership))
    throw Error(Code::NotFound, "no trial has the task ID {}", quote(task_id));
  return std::move(*trial);
}

JobPtr job_for(const Call& call, const std::string& id) {
  JobPtr job = call.directory().job(id);
  if (!job || !is_open_to(call, job->ownership()))
    throw Error(Code::NotFound, "there is no job {}", quote(id));
  return job;
}

const Capture& capture_of(const Job& job, std::string_view id) {
  const std::int64_t number = parse_integer(id).value_or(0);
  if (number < 1 || number > std::ssize(job.captures))
    throw Error(Code::NotFound, "the job {} has no capture {}", quote(job.name), quote(id));
  return job.captures[static_cast<std::size_t>(number - 1)];
}

TaskPtr task_for(const Call& call) {
  const JobPtr job = call.directory().job(call.parameter);
  return job && is_open_to(call, job->ownership()) ? TaskPtr(job) : call.board();
}

std::vector<JobPtr> visible_jobs(const Call& call) {
  std::vector<JobPtr> jobs = call.directory().jobs();
  std::erase_if(jobs,
                [&call](const JobPtr& job) { return role_on(call.user(), job->ownership()) == Role::None; });
  std::ranges::sort(jobs, std::greater(),
                    [](const JobPtr& job) { return std::tie(job->created_at, job->id); });
  return jobs;
}

Workspace workspace_for(const Call& call, int id) {
  const OrganisationPtr organisation = call.master.accounts.organisation();
  const Workspace* workspace = organisation->workspace(id);
  if (workspace == nullptr || !is_open_to(call, {call.user().id, id}))
    throw Error(Code::NotFound, "there is no workspace {}", id);
  return *workspace;
}

std::optional<int> chosen_workspace(const Call& call, const Setting& id, const Setting& name) {
  const int number = id.integer(0, 0, std::numeric_limits<int>::max());
  if (name.text().empty()) return number == 0 ? std::nullopt : std::optional(workspace_for(call, number).id);
  const OrganisationPtr organisation = call.master.accounts.organisation();
  const Workspace* workspace = organisation->workspace_named(name.text());
  if (workspace == nullptr || !is_open_to(call, {call.user().id, workspace->id}))
    throw Error(Code::NotFound, "there is no workspace {}; `tbhub workspace list` shows yours",
                quote(name.text()));
  if (number != 0 && number != workspace->id)
    id.fail("this is not the ID of the workspace that is named too");
  return workspace->id;
}

UserPtr user_with_id(const Call& call, std::string_view id) {
  UserPtr user = call.master.accounts.user(id_from(id, "user"));
  if (!user) throw Error(Code::NotFound, "there is no user {}", quote(id));
  return user;
}

UserPtr user_named(const Call& call, std::string_view name) {
  UserPtr user = call.master.accounts.organisation()->user_named(name);
  if (!user) throw Error(Code::NotFound, "there is no user {}", quote(name));
  return user;
}

}  // namespace tbhub::master::api
