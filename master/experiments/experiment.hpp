#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/policy.hpp"
#include "master/experiments/metrics.hpp"

namespace tbhub::master {

enum class TrialState : std::uint8_t { Running, Completed, Error, Canceled };
std::string_view to_string(TrialState state);
/// Takes a name with or without Determined's `STATE_` in front.
std::optional<TrialState> parse_trial_state(std::string_view name);

struct Experiment {
  int id = 0;
  int owner_id = 0;
  std::string owner_name;
  int workspace_id = kDefaultWorkspaceId;
  /// The owner's own ID for the experiment, by which a script finds it again.
  std::string external_id;
  std::string name;
  std::string description;
  Strings labels;
  Storage storage;
  std::string image;
  std::string searcher_metric;
  bool smaller_is_better = true;
  Time created_at;

  // The rest is computed from the trials.
  int trial_count = 0;
  TrialState state = TrialState::Running;
  double progress = 0;
  std::optional<Time> ended_at;

  [[nodiscard]] Ownership ownership() const { return {owner_id, workspace_id}; }
};

struct Trial {
  int id = 0;
  int experiment_id = 0;
  /// A trial has its experiment's ownership.
  Ownership ownership;
  std::string external_id;
  std::string task_id;
  std::string name;
  Strings labels;
  /// Both are JSON objects.
  std::string hparams = "{}";
  std::string metadata = "{}";
  /// A running trial that has been silent for five minutes shows as `Error`.
  TrialState state = TrialState::Running;
  /// A folder of logs outside Determined's layout.
  std::string logs;
  /// Set if the trial writes under another root than its experiment.
  std::string storage_root;
  /// The user who set `logs` or `storage_root`, or else the experiment's owner. The trial's files are read
  /// with their rights.
  int placed_by = 0;
  /// How often the trial was started.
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

  /// Whether the trial was made for the job with its task ID. Other trials have Determined's form of task ID,
  /// with a dot.
  [[nodiscard]] bool is_job() const { return !contains(task_id, '.'); }
};

/// Reads Determined's experiment config, and ignores the keys that only Determined's scheduler would use.
Experiment read_experiment(const Setting& config, const Policy& policy);

/// Determined's layout, under a storage root.
std::string experiment_folder(const std::string& cluster_id, int experiment_id);
std::string trial_folder(const std::string& cluster_id, int experiment_id, int trial_id);
/// Returns where a trial's event files lie, if anywhere. `experiment_path` is the experiment's folder.
std::string trial_path(const Trial& trial, const std::string& experiment_path, const std::string& cluster_id);

/// Each returns a part of a run's name, such as `mnist-7` and `trial-9-baseline`. A job's trial has the job's
/// name and ID.
std::string run_name(const Experiment& experiment);
std::string run_name(const Trial& trial);

}  // namespace tbhub::master
