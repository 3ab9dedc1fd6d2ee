#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/policy.hpp"
#include "master/experiments/metrics.hpp"

namespace tbhub::master {

enum class TrialState : std::uint8_t { Running, Completed, Error, Canceled };
std::string_view to_string(TrialState state);
/// With or without Determined's `STATE_` in front.
std::optional<TrialState> parse_trial_state(std::string_view name);

struct Experiment {
  int id = 0;
  int owner_id = 0;
  std::string owner_name;
  int workspace_id = kDefaultWorkspaceId;
  /// Its owner's own name for it, by which a script finds it again.
  std::string external_id;
  std::string name;
  std::string description;
  Strings labels;
  Storage storage;
  std::string image;
  std::string searcher_metric;
  bool smaller_is_better = true;
  Time created_at;

  // From its trials.
  int trial_count = 0;
  TrialState state = TrialState::Running;
  double progress = 0;
  std::optional<Time> ended_at;

  [[nodiscard]] Ownership ownership() const { return {owner_id, workspace_id}; }
};

struct Trial {
  int id = 0;
  int experiment_id = 0;
  /// The experiment's.
  Ownership ownership;
  std::string external_id;
  std::string task_id;
  std::string name;
  Strings labels;
  /// Both are JSON objects.
  std::string hparams = "{}";
  std::string metadata = "{}";
  /// `Error` also while it is running and has been silent for five minutes.
  TrialState state = TrialState::Running;
  /// A folder of logs outside Determined's layout.
  std::string logs;
  /// Set if it writes under another root than its experiment.
  std::string storage_root;
  /// Who named one of those two, or else the experiment's owner. Its files are read with their rights.
  int placed_by = 0;
  /// How often it was started.
  int run_id = 0;
  double progress = 0;
  std::string checkpoint;
  std::int64_t checkpoint_steps = 0;
  std::int64_t steps_completed = 0;
  Time created_at;
  std::optional<Time> ended_at;
  std::int64_t revision = 0;
  std::int64_t rewritten_at = 0;
  AllSeries series;
  std::vector<Resume> resumes;

  /// Whether it is, or was, that of the job with its task ID. Other trials have Determined's form there.
  [[nodiscard]] bool is_job() const { return !contains(task_id, '.'); }
};

/// Reads Determined's experiment config. What only its own scheduler would use is passed over.
Experiment read_experiment(const Setting& config, const Policy& policy);

/// Determined's layout, under a storage root.
std::string experiment_folder(const std::string& cluster_id, int experiment_id);
std::string trial_folder(const std::string& cluster_id, int experiment_id, int trial_id);
/// Where a trial's event files lie, if anywhere. `experiment_path` is its experiment's folder.
std::string trial_path(const Trial& trial, const std::string& experiment_path, const std::string& cluster_id);

/// The parts of a run's name, such as `mnist-7` and `trial-9-baseline`. A job's has its name and ID.
std::string run_name(const Experiment& experiment);
std::string run_name(const Trial& trial);

}  // namespace tbhub::master
