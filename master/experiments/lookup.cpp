#include "master/experiments/lookup.hpp"

#include "master/accounts/lookup.hpp"
#include "master/config/values.hpp"

namespace tbhub::master {

Experiment experiment_for(ConnectionPool& database, const Call& call, int id, std::optional<Role> needed) {
  std::optional<Experiment> experiment = ExperimentTables(database).experiment(id);
  if (!experiment || !is_open_to(call, experiment->ownership(), needed))
    throw Error(Code::NotFound, "there is no experiment {}", id);
  return std::move(*experiment);
}

ExperimentFilter visible_experiments(const Call& call, std::int64_t workspace_id) {
  ExperimentFilter filter;
  const OrganisationPtr organisation = call.organisation();
  for (const auto& [id, workspace] : organisation->workspaces) {
    if (workspace_id != 0 && workspace_id != id) continue;
    if (id == kDefaultWorkspaceId) filter.private_to = call.user().id;
    if (role_on(call.user(), {.workspace_id = id}) != Role::None) filter.workspace_ids.push_back(id);
  }
  return filter;
}

std::vector<Trial> trials_for(ConnectionPool& database, const Call& call, const std::vector<int>& ids,
                              std::optional<Role> needed) {
  std::vector<Trial> trials = ExperimentTables(database).trials(ids);
  for (const int id : ids) {
    const auto found = std::ranges::lower_bound(trials, id, {}, &Trial::id);
    if (found == trials.end() || found->id != id || !is_open_to(call, found->ownership, needed))
      throw Error(Code::NotFound, "there is no trial {}", id);
  }
  return trials;
}

Trial trial_for(ConnectionPool& database, const Call& call) {
  return trials_for(database, call, {id_from(call.parameter, "trial")}).front();
}

void point_at_first_trial(ConnectionPool& database, const Call& call, Source& source) {
  ExperimentTables tables(database);
  const std::vector<Trial> first = source.trial_ids.empty()
                                       ? tables.trials_of(source.experiment_id, 0, 1).rows
                                       : tables.trials({source.trial_ids.front()});
  const bool elsewhere = !first.empty() && !(first.front().logs + first.front().storage_root).empty();
  source.uri = elsewhere ? trial_path(first.front(), source.experiment_path, call.cluster_id())
                         : source.experiment_path;
  source.placed_by = elsewhere ? first.front().placed_by : source.ownership.owner_id;
}

Trial trial_of_task(ConnectionPool& database, const Call& call, const std::string& task_id) {
  std::optional<Trial> trial = ExperimentTables(database).trial_of_task(task_id);
  if (!trial || !is_open_to(call, trial->ownership))
    throw Error(Code::NotFound, "no trial has the task ID {}", quote(task_id));
  return std::move(*trial);
}

Experiment experiment_named(ConnectionPool& database, const Call& call, const std::string& name,
                            std::optional<int> workspace_id) {
  std::vector<Experiment> found =
      ExperimentTables(database).named(name, call.user().id, workspace_id.value_or(0));
  std::erase_if(
      found, [&call](const Experiment& one) { return role_on(call.user(), one.ownership()) < Role::Editor; });
  if (!found.empty()) return found.back();
  const int home = workspace_id.value_or(kDefaultWorkspaceId);
  // The external ID makes two simultaneous first jobs join the same experiment.
  return {.owner_id = call.user().id,
          .workspace_id = home,
          .external_id = fmt::format("jobs/{}/{}", home, printable(name)),
          .name = name};
}

Experiment chosen_experiment(ConnectionPool& database, const Call& call, const Setting& body) {
  const std::optional<int> workspace = chosen_workspace(call, body["workspaceId"], body["workspace"]);
  if (!body["experimentId"].present()) {
    if (body["experiment"].text().empty()) body["experiment"].fail("name the experiment to join or to begin");
    return experiment_named(database, call, read_display_name(body["experiment"]), workspace);
  }
  if (body["experiment"].present()) body["experiment"].fail("give either this or experimentId");
  Experiment experiment = experiment_for(database, call, id_from(body["experimentId"].text(), "experiment"));
  if (workspace && *workspace != experiment.workspace_id)
    body["workspace"].fail("the experiment lies in another");
  return experiment;
}

}  // namespace tbhub::master
