#include "master/experiments/trial_logs.hpp"

namespace tbhub::master {

protocol::TrialUpdate describe_logs(const CallContext& context, const Trial& trial,
                                    const std::string& experiment_path, LogsViewers viewers) {
  protocol::TrialUpdate update{
      .trial_id = trial.id,
      .run = run_name(trial),
      .logs = trial_path(trial, experiment_path, context.cluster_id),
      .has_named_logs = !trial.logs.empty() && !trial.is_job() && trial.imported_from.empty(),
      .is_final = trial.is_final()};
  if (update.logs.empty()) return update;
  const bool is_in_layout = trial.logs.empty();
  update.root = is_in_layout ? folder_of(update.logs)
                             : (trial.imported_from.empty() ? trial.logs : trial.imported_from);
  const Permissions permissions(*context.policy, context.access.organisation(),
                                {trial.placed_by, trial.ownership.workspace_id});
  const std::string folder(is_in_layout ? folder_of(update.root) : experiment_path);
  update.store = permissions.store_for(is_in_layout ? update.logs : update.root, folder);
  update.allowed_paths =
      permissions.reach({Source{.uri = is_in_layout ? folder : update.root, .experiment_path = folder}}, {});
  update.account = permissions.account();
  // Whoever can write to the folder could put a link there, and so borrow the rights of the user who placed
  // the trial.
  const bool is_confined = viewers.has_others || trial.placed_by != viewers.owner_id;
  update.privacy = {{{trial.placed_by}, trial.experiment_id}, personal_folders(*context.policy), is_confined};
  return update;
}

}  // namespace tbhub::master
