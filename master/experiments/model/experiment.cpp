#include "master/experiments/model/experiment.hpp"

#include <nlohmann/json.hpp>

#include <array>

#include "common/base/paths.hpp"
#include "common/events/metric_names.hpp"
#include "master/config/storage.hpp"
#include "master/config/values.hpp"

namespace tbhub::master {
namespace {

constexpr std::array<std::string_view, 4> kTrialStates{"RUNNING", "COMPLETED", "ERROR", "CANCELED"};
constexpr std::size_t kMaxExperimentDescriptionBytes = 10000;
constexpr std::size_t kShortJobIdLength = 8;

/// Turns a display name into a single folder's name.
std::string folder_name(std::string_view name) {
  std::string folder = printable(name);
  std::ranges::replace(folder, '/', '_');
  // Escapes can make the folder's name too long, and the cut must fall between characters.
  while (folder.size() > kMaxNameBytes || printable(folder) != folder) folder.pop_back();
  return folder;
}

}  // namespace

std::string_view to_string(TrialState state) { return kTrialStates.at(static_cast<std::size_t>(state)); }

std::optional<TrialState> parse_trial_state(std::string_view name) {
  const std::string wanted = upper(name);
  const auto* found = std::ranges::find_if(kTrialStates, [&](std::string_view state) {
    return wanted == state || wanted == fmt::format("STATE_{}", state);
  });
  if (found == kTrialStates.end()) return std::nullopt;
  return static_cast<TrialState>(found - kTrialStates.begin());
}

bool is_higher_better(const Experiment& experiment, const std::string& metric) {
  const bool is_searched =
      metric == experiment.searcher_metric || metric == "val_" + experiment.searcher_metric;
  return is_searched ? !experiment.smaller_is_better : events::is_higher_better(metric);
}

std::string read_experiment_description(const Setting& setting) {
  std::string description = setting.text();
  if (description.size() > kMaxExperimentDescriptionBytes)
    setting.fail(fmt::format("keep it under {} bytes", kMaxExperimentDescriptionBytes));
  return description;
}

Experiment read_experiment(const Setting& config, const Policy& policy) {
  config.allow_keys({"name", "description", "labels", "checkpoint_storage", "bind_mounts", "environment",
                     "searcher", "workspace"},
                    {"checkpoint_policy",
                     "data",
                     "data_layer",
                     "debug",
                     "entrypoint",
                     "hyperparameters",
                     "integrations",
                     "internal",
                     "log_policies",
                     "max_restarts",
                     "min_checkpoint_period",
                     "min_validation_period",
                     "optimizations",
                     "pbs",
                     "perform_initial_validation",
                     "preemption_timeout",
                     "profiling",
                     "project",
                     "records_per_epoch",
                     "reproducibility",
                     "resources",
                     "retention_policy",
                     "scheduling_unit",
                     "security",
                     "slurm",
                     "tensorboard_storage"});
  std::vector<protocol::Mount> mounts = policy.defaults.mounts;
  std::ranges::move(read_mounts(config["bind_mounts"]), std::back_inserter(mounts));
  const Setting storage = config["checkpoint_storage"];
  Experiment experiment{.name = read_display_name(config["name"]),
                        .description = read_experiment_description(config["description"]),
                        .labels = read_labels(config["labels"]),
                        .storage = storage.present() ? read_storage(storage, mounts) : policy.default_storage,
                        .image = read_image(config["environment"]["image"], ""),
                        .searcher_metric = read_display_name(config["searcher"]["metric"]),
                        .smaller_is_better = config["searcher"]["smaller_is_better"].boolean(true)};
  if (experiment.name.empty()) experiment.name = "experiment";
  return experiment;
}

std::string experiment_folder(const std::string& cluster_id, int experiment_id) {
  return fmt::format("{}/tensorboard/experiment/{}", cluster_id, experiment_id);
}

std::string trial_folder(const std::string& cluster_id, int experiment_id, int trial_id) {
  return fmt::format("{}/trial/{}", experiment_folder(cluster_id, experiment_id), trial_id);
}

std::string storage_path_of(const Experiment& experiment, const std::string& cluster_id) {
  const std::string& root = experiment.storage.root;
  return root.empty() ? "" : join_path(root, experiment_folder(cluster_id, experiment.id));
}

std::string trial_path(const Trial& trial, const std::string& experiment_path,
                       const std::string& cluster_id) {
  if (!trial.logs.empty()) return trial.logs;
  const std::string folder =
      trial.storage_root.empty()
          ? experiment_path
          : join_path(trial.storage_root, experiment_folder(cluster_id, trial.experiment_id));
  return folder.empty() ? "" : fmt::format("{}/trial/{}", folder, trial.id);
}

std::string run_name(const Experiment& experiment) {
  return fmt::format("{}-{}", folder_name(experiment.name), experiment.id);
}

std::string run_name(const Trial& trial) {
  if (trial.is_job())
    return fmt::format("{}-{}", folder_name(trial.name), trial.task_id.substr(0, kShortJobIdLength));
  return fmt::format("trial-{}{}{}", trial.id, trial.name.empty() ? "" : "-", folder_name(trial.name));
}

}  // namespace tbhub::master
