#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/policy.hpp"
#include "master/experiments/model/metrics.hpp"

namespace tbhub::master {

enum class TrialState : std::uint8_t { Running, Completed, Error, Canceled };
std::string_view to_string(TrialState state);
/// Takes a name with or without Determined's `STATE_` in front.
std::optional<TrialState> parse_trial_state(std::string_view name);
inline void from_string(std::string_view name, TrialState& state) {
  state = parse_trial_state(name).value_or(TrialState::Error);
}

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

  static void stored_fields(auto& self, auto&& field) {
    field("id", self.id);
    field("owner_id", self.owner_id);
    field.read_only("owner_name", self.owner_name);
    field("workspace_id", self.workspace_id);
    field.sparse("external_id", self.external_id);
    field("name", self.name);
    field("description", self.description);
    field("labels", self.labels);
    field("storage.type", self.storage.type);
    field("storage.path", self.storage.path);
    field("storage_root", self.storage.root);
    field("image", self.image);
    field("searcher_metric", self.searcher_metric);
    field("smaller_is_better", self.smaller_is_better);
    field.read_only("created_at", self.created_at);
    field.read_only("trial_count", self.trial_count);
    field.read_only("state", self.state);
    field.read_only("progress", self.progress);
    field.read_only("ended_at", self.ended_at);
  }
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
  /// The source above `logs` in which an import found the trial.
  std::string imported_from;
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

  /// Whether the trial's files can no longer change.
  [[nodiscard]] bool is_final() const { return is_job() && ended_at.has_value(); }

  /// The written fields are those of a new trial. Statements of their own change the others later.
  static void stored_fields(auto& self, auto&& field) {
    field("id", self.id);
    field("experiment_id", self.experiment_id);
    field.read_only("owner_id", self.ownership.owner_id);
    field.read_only("workspace_id", self.ownership.workspace_id);
    field.sparse("external_id", self.external_id);
    field("task_id", self.task_id);
    field("name", self.name);
    field("labels", self.labels);
    field("state", self.state);
    field("logs", self.logs);
    field.read_only("imported_from", self.imported_from);
    field.read_only("storage_root", self.storage_root);
    field.sparse("placed_by", self.placed_by);
    field.read_only("run_id", self.run_id);
    field.read_only("progress", self.progress);
    field.read_only("checkpoint", self.checkpoint);
    field.read_only("checkpoint_steps", self.checkpoint_steps);
    field.read_only("steps_completed", self.steps_completed);
    field.read_only("created_at", self.created_at);
    field("ended_at", self.ended_at);
    field.read_only("revision", self.revision);
    field.read_only("rewritten_at", self.rewritten_at);
    // These have JSON forms of their own, which `experiment_tables.cpp` converts.
    field.unstored(self.hparams, self.metadata, self.series, self.resumes);
  }
};

/// The searcher's metric has the searcher's direction. That of any other is guessed from its name.
bool is_higher_better(const Experiment& experiment, const std::string& metric);

std::string read_experiment_description(const Setting& setting);
/// Reads Determined's experiment config, and ignores the keys that only Determined's scheduler would use.
Experiment read_experiment(const Setting& config, const Policy& policy);

/// Determined's layout, under a storage root.
std::string experiment_folder(const std::string& cluster_id, int experiment_id);
std::string trial_folder(const std::string& cluster_id, int experiment_id, int trial_id);
/// Returns the experiment's folder in its storage, or nothing if it has no storage.
std::string storage_path_of(const Experiment& experiment, const std::string& cluster_id);
/// Returns where a trial's event files lie, if anywhere. `experiment_path` is the experiment's folder.
std::string trial_path(const Trial& trial, const std::string& experiment_path, const std::string& cluster_id);

/// Each returns a part of a run's name, such as `mnist-7` and `trial-9-baseline`. A job's trial has the job's
/// name and the beginning of its ID.
std::string run_name(const Experiment& experiment);
std::string run_name(const Trial& trial);

}  // namespace tbhub::master
