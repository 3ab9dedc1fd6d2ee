#include "master/experiments/deletion.hpp"

#include "common/base/log.hpp"
#include "master/experiments/lookup.hpp"
#include "master/experiments/views.hpp"
#include "master/logs/log_tables.hpp"

namespace tbhub::master {
namespace {

constexpr int kMaxListedPaths = 100;

/// Adds the path unless a listed one holds it, or the list is full.
void add_kept_path(Strings& paths, std::string path) {
  if (!path.empty() && std::ssize(paths) < kMaxListedPaths && !is_within_any(path, paths))
    paths.push_back(std::move(path));
}

/// This comes before the rows are deleted, so that a call that fails midway can be repeated.
void delete_tasks(const Deletion& deletion, const event::DeleteTrials& trials, Deletion::Result& result) {
  const Call& call = deletion.call;
  // A script's next report would get a 404, which could end its training.
  if (const std::optional<int> id = ExperimentTables(deletion.database)
                                        .trial_with_live_script(trials.experiment_id, trials.trial_ids)) {
    throw Error(
        Code::FailedPrecondition,
        "the script of trial {0} is still running; stop it, or run `tbhub trial set-state {0} canceled`",
        *id);
  }
  std::vector<JobPtr> jobs = call.directory().jobs();
  std::erase_if(jobs, [&trials](const JobPtr& job) { return !trials.covers(*job); });
  std::vector<BoardPtr> boards = call.directory().boards();
  std::erase_if(boards, [&trials](const BoardPtr& board) {
    return board->sources.size() != 1 ||
           !without_trials(board->sources, trials.experiment_id, trials.trial_ids).empty();
  });
  Strings ids;
  for (const JobPtr& job : jobs) {
    if (!job->ended_at)
      throw Error(Code::FailedPrecondition, "the job {} has not ended; cancel it first", quote(job->name));
    ids.push_back(job->id);
    add_kept_path(result.kept_paths, job->spec->output.uri());
  }
  for (const BoardPtr& board : boards) ids.push_back(board->id);
  LogTables(deletion.database).clear(ids);
  deletion.control.call(trials);
  for (const JobPtr& job : jobs) call.audit("job.delete", label_of(*job));
  for (const BoardPtr& board : boards) {
    call.audit("board.delete", label_of(*board));
    if (call.caller.role_on(*board) != Role::None) result.boards.push_back(board->name);
  }
}

/// A board that was placed by the deleted trial's folder is placed by the next trial's from now on.
void repoint_boards(const Deletion& deletion, int experiment_id, const std::string& logs) {
  for (const BoardPtr& board : deletion.call.directory().boards()) {
    const auto found = std::ranges::find(board->sources, experiment_id, &Source::experiment_id);
    if (found == board->sources.end() || found->uri != logs || logs.empty()) continue;
    std::vector<Source> sources = board->sources;
    Source& source = *std::ranges::find(sources, experiment_id, &Source::experiment_id);
    point_at_first_trial(deletion.database, deletion.call, source);
    if (source.uri != logs) source.location = {};
    try {
      deletion.control.call(
          event::SetSources{board->id, deletion.call.user().name, board->fingerprint, sources});
    } catch (const Error& error) {
      // The trial is gone either way, and the board still shows the others.
      log::warning("board {} stays placed by a deleted trial: {}", board->id, error.what());
    }
  }
}

}  // namespace

Deletion::Result Deletion::of_experiment(const Experiment& experiment) const {
  if (experiment.owner_id != call.user().id)
    require_role(role_on(call.user(), experiment.ownership()), Role::Admin);
  ExperimentTables tables(database);
  Result result;
  for (const std::string& root : tables.storage_roots(experiment))
    add_kept_path(result.kept_paths, join_path(root, experiment_folder(call.cluster_id(), experiment.id)));
  for (std::string& path : tables.named_logs(experiment.id, kMaxListedPaths))
    add_kept_path(result.kept_paths, std::move(path));
  delete_tasks(*this, {experiment.id}, result);
  tables.remove_experiment(experiment.id);
  call.audit("experiment.delete", label_of(experiment));
  return result;
}

Deletion::Result Deletion::of_trial(const Trial& trial) const {
  Result result;
  const std::string logs = logs_of(call, experiment_for(database, call, trial.experiment_id), trial);
  add_kept_path(result.kept_paths, logs);
  delete_tasks(*this, {trial.experiment_id, {trial.id}}, result);
  ExperimentTables(database).remove_trial(trial.id);
  repoint_boards(*this, trial.experiment_id, logs);
  refresher.experiment_changed(trial.experiment_id);
  call.audit("trial.delete", label_of(trial));
  return result;
}

}  // namespace tbhub::master
