#pragma once

#include "master/core/database/connection.hpp"
#include "master/experiments/folder_rights.hpp"
#include "master/experiments/model/experiment.hpp"

namespace tbhub::master {

struct ExperimentFilter {
  /// Matches the experiments in these workspaces, and those that are private to this user.
  std::vector<int> workspace_ids;
  int private_to = 0;
  /// An empty list or name matches every experiment.
  Strings owner_names;
  Strings labels;
  std::string name;
  bool newest_first = false;
};

/// Trials that lack the value come last either way.
struct TrialOrder {
  enum class By : std::uint8_t { Id, Name, State, Steps, Hyperparameter, Metric };
  By by = By::Id;
  /// A hyperparameter's name, with dots if it is nested, or a metric's.
  std::string key;
  bool descending = false;
};

struct TrialLogLine {
  int number = 0;
  Time time;
  int rank = 0;
  std::string text;
};

/// The tables of experiments and trials. A limit of 0 means all rows.
class ExperimentTables {
 public:
  explicit ExperimentTables(ConnectionPool& pool) : pool_(pool) {}

  /// Says which IDs to skip. The function may block and throw, and may be empty.
  using IsTaken = std::function<bool(int id)>;
  /// Both return the new row's ID, or the ID of an existing row with the same external ID.
  int add(const Experiment& experiment, const IsTaken& is_taken);
  int add(const Trial& trial, const IsTaken& is_taken);

  struct Imported {
    std::size_t added = 0;
    /// All trials that have those logs, new or not.
    std::vector<Trial> trials;
  };
  /// Adds a completed trial with each one's name and logs, unless the experiment has one with those logs.
  Imported import_trials(int experiment_id, int user_id, const std::string& source,
                         const std::vector<Trial>& found);

  /// `changes` has any of `name`, `description` and `labels`.
  void update_experiment(int id, const Json& changes);
  void rename_trial(int id, const std::string& name);

  /// Also removes the experiment's trials and their metrics.
  void remove_experiment(int id);
  void remove_trial(int id);

  std::optional<Experiment> experiment(int id);
  /// Returns the experiments with exactly this name, oldest first: those in a shared workspace, or else those
  /// that the user owns.
  std::vector<Experiment> named(const std::string& name, int user_id, int workspace_id);
  Paged<Experiment> experiments(const ExperimentFilter& filter, std::int64_t offset, std::int64_t limit);
  /// Returns the experiment's own root first, and then any that only its trials use.
  Strings storage_roots(const Experiment& experiment);

  /// Returns up to `limit` of the folders of logs that the experiment's trials name for themselves.
  Strings named_logs(int experiment_id, int limit);

  /// Returns the owners of the experiments and jobs with these IDs, including deleted ones.
  FolderOwners folder_owners(const Strings& ids);

  /// Returns the trials that exist, in order of ID.
  std::vector<Trial> trials(const std::vector<int>& ids);
  std::optional<Trial> trial_of_task(const std::string& task_id);
  std::optional<Trial> trial_with_external_id(int experiment_id, const std::string& external_id);
  Paged<Trial> trials_of(int experiment_id, std::int64_t offset, std::int64_t limit,
                         const TrialOrder& order = {});
  /// Returns the experiment's trials, or those in `only`, whose revision differs from the one given.
  std::vector<Trial> changed_trials(int experiment_id, const std::vector<int>& only,
                                    const std::map<int, std::int64_t>& revisions);

  /// Returns a running trial of the experiment, or of those in `only`, whose script sends heartbeats.
  std::optional<int> trial_with_live_script(int experiment_id, const std::vector<int>& only);
  /// Returns those of the IDs that are not, or no longer, trials of the experiment.
  std::vector<int> missing_trials(int experiment_id, const std::vector<int>& ids);

  /// Begins the trial's next run, and returns its number. From then on the trial must send heartbeats.
  int start_trial(int id);
  /// A call without a state is a heartbeat.
  void set_state(int id, std::optional<TrialState> state);
  void set_progress(int id, double progress);
  void set_checkpoint(int id, const std::string& uuid, std::int64_t steps);
  void set_storage_root(int id, const std::string& root, int user_id);
  void set_metadata(int id, const Json& metadata);

  /// A trial keeps its newest lines.
  void add_logs(int id, const std::vector<TrialLogLine>& lines);
  std::vector<TrialLogLine> logs(int id);

 private:
  int next_id(const std::string& sequence, const IsTaken& is_taken);
  std::vector<Trial> select_trials(std::string_view condition, const Strings& parameters);

  ConnectionPool& pool_;
};

}  // namespace tbhub::master
