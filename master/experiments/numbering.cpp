#include "master/experiments/numbering.hpp"

#include "master/experiments/experiment_tables.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kFolderCheckTimeout = 3s;
constexpr Duration kIdSearchTimeout = 20s;

/// A silent agent counts as not having the folder, because a script must be able to start while agents are
/// away.
bool folder_exists(Links& links, const Call& call, const Experiment& experiment, const std::string& folder) {
  const std::string& root = experiment.storage.root;
  const std::string uri = join_path(root, folder);
  const Permissions permissions = call.permissions(experiment.ownership());
  const protocol::Browse question{
      .uri = uri,
      .allowed_paths = permissions.reach({Source{.uri = uri, .experiment_path = uri}}, {}),
      .store = permissions.store_for(uri, uri),
      .account = permissions.account()};
  std::map<std::string, protocol::MasterMessage> questions;
  for (const std::string& agent_id : call.directory().agents_with(root)) questions[agent_id] = question;
  for (const auto& [agent_id, answer] : links.ask(std::move(questions), kFolderCheckTimeout)) {
    for (const protocol::PathStatus& status : answer.paths) {
      // In a store, every prefix passes for a folder.
      if (uri.starts_with('/') ? !status.real_path.empty()
                               : status.has_event_files || !status.folders.empty())
        return true;
    }
  }
  return false;
}

ExperimentTables::IsTaken by_folder(Links& links, const Call& call, const Experiment& experiment,
                                    std::function<std::string(int)> folder_of_id) {
  if (experiment.storage.root.empty()) return {};
  return [&links, &call, &experiment, folder_for = std::move(folder_of_id),
          deadline = now() + kIdSearchTimeout](int id) {
    if (now() > deadline) {
      throw Error(Code::FailedPrecondition,
                  "{} has folders for all the IDs that were tried, up to {}; try again to go on from there",
                  quote(experiment.storage.root), id);
    }
    return folder_exists(links, call, experiment, folder_for(id));
  };
}

}  // namespace

int insert_experiment(ConnectionPool& database, Links& links, const Call& call,
                      const Experiment& experiment) {
  const auto folder_for = [&call](int id) { return experiment_folder(call.cluster_id(), id); };
  return ExperimentTables(database).add(experiment, by_folder(links, call, experiment, folder_for));
}

int insert_trial(ConnectionPool& database, Links& links, const Call& call, const Experiment& experiment,
                 const Trial& trial) {
  const auto folder_for = [&](int id) { return trial_folder(call.cluster_id(), experiment.id, id); };
  return ExperimentTables(database).add(
      trial, trial.logs.empty() ? by_folder(links, call, experiment, folder_for) : nullptr);
}

}  // namespace tbhub::master
