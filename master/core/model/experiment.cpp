#include "master/core/model/experiment.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "master/core/model/launch.hpp"

namespace tbhub::master {
namespace {

constexpr std::array<std::string_view, 4> kTrialStates{"RUNNING", "COMPLETED", "ERROR", "CANCELED"};
constexpr std::size_t kMaxNameBytes = 200;
constexpr std::size_t kMaxObjectBytes = 64 * kKiB;
constexpr std::size_t kMaxLabels = 100;
constexpr std::size_t kMaxExperimentDescriptionBytes = 10000;

/// A name as one folder's.
std::string folder_name(std::string_view name) {
  std::string folder = printable(name);
  std::ranges::replace(folder, '/', '_');
  // Escapes make it longer than the name. Cut between characters.
  while (folder.size() > kMaxNameBytes || printable(folder) != folder) folder.pop_back();
  return folder;
}

std::string required_path(const Setting& setting) {
  std::ignore = setting.required_text();
  return setting.absolute_paths().front();
}

Storage object_storage(const std::string& root) {
  const std::string scheme = protocol::split_uri(root).value().scheme;
  return {.type = scheme == "gs" ? "gcs" : scheme, .root = root};
}

/// Only the operator's stores say how a bucket is reached, so an experiment's own keys are not kept.
Storage read_object_storage(const Setting& section, const std::string& scheme) {
  section.allow_keys({"type", "bucket", "container", "prefix", "endpoint_url", "access_key", "secret_key",
                      "connection_string", "account_url", "credential"},
                     {"save_experiment_best", "save_trial_best", "save_trial_latest"});
  const std::string bucket = section[scheme == "azure" ? "container" : "bucket"].required_text();
  return object_storage(
      normal_uri(fmt::format("{}://{}/{}", scheme, bucket, section["prefix"].text()), section));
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

std::optional<std::string> host_path_of(const std::string& container_path,
                                        const std::vector<protocol::Mount>& mounts) {
  const protocol::Mount* deepest = nullptr;
  for (const protocol::Mount& mount : mounts) {
    if (!is_within(container_path, mount.container_path)) continue;
    if (deepest == nullptr || mount.container_path.size() >= deepest->container_path.size()) deepest = &mount;
  }
  if (deepest == nullptr) return std::nullopt;
  return normal_path(deepest->host_path + "/" + container_path.substr(deepest->container_path.size()));
}

Storage read_storage(const Setting& section, const std::vector<protocol::Mount>& mounts) {
  if (!section.present()) return {};
  if (!section.is_map()) {
    const std::string root = read_uri(section);
    return root.starts_with('/') ? Storage{.type = "shared_fs", .path = root, .root = root}
                                 : object_storage(root);
  }
  if (const std::string scheme = normal_scheme(section["type"].text()); !scheme.empty())
    return read_object_storage(section, scheme);
  section.allow_keys({"type", "host_path", "storage_path", "container_path"},
                     {"propagation", "checkpoint_path", "tensorboard_path", "save_experiment_best",
                      "save_trial_best", "save_trial_latest", "base_path"});
  Storage storage{
      .type = section["type"].choice({"shared_fs", "directory", "s3", "gcs", "oss", "azure"}, "shared_fs")};
  if (storage.type == "directory") {
    storage.path = required_path(section["container_path"]);
    storage.root = host_path_of(storage.path, mounts).value_or(storage.path);
    return storage;
  }
  storage.path = required_path(section["host_path"]);
  const std::string inner = section["storage_path"].text();
  storage.root = normal_path(inner.starts_with('/') ? inner : join_path(storage.path, inner));
  if (!is_within(storage.root, storage.path)) section["storage_path"].fail("it must stay inside host_path");
  return storage;
}

std::string read_display_name(const Setting& setting) {
  std::string name = setting.text();
  if (name.size() > kMaxNameBytes) setting.fail(fmt::format("keep it under {} bytes", kMaxNameBytes));
  return name;
}

Strings read_labels(const Setting& list) {
  Strings labels;
  for (const Setting& item : list.items()) {
    if (labels.size() == kMaxLabels) list.fail(fmt::format("give up to {} labels", kMaxLabels));
    labels.push_back(read_display_name(item));
  }
  return labels;
}

Json read_object(const Setting& setting) {
  if (setting.present() && !setting.is_map()) setting.fail("expected a map");
  Json object = setting.present() ? setting.to_json() : Json::object();
  if (dump_json(object).size() > kMaxObjectBytes)
    setting.fail(fmt::format("keep it under {}", format_size(kMaxObjectBytes)));
  return object;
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
                        .description = config["description"].text(),
                        .labels = read_labels(config["labels"]),
                        .storage = storage.present() ? read_storage(storage, mounts) : policy.default_storage,
                        .image = read_image(config["environment"]["image"], ""),
                        .searcher_metric = read_display_name(config["searcher"]["metric"]),
                        .smaller_is_better = config["searcher"]["smaller_is_better"].boolean(true)};
  if (experiment.name.empty()) experiment.name = "experiment";
  if (experiment.description.size() > kMaxExperimentDescriptionBytes) {
    config["description"].fail(fmt::format("keep it under {} bytes", kMaxExperimentDescriptionBytes));
  }
  return experiment;
}

std::string experiment_folder(const std::string& cluster_id, int experiment_id) {
  return fmt::format("{}/tensorboard/experiment/{}", cluster_id, experiment_id);
}

std::string trial_folder(const std::string& cluster_id, int experiment_id, int trial_id) {
  return fmt::format("{}/trial/{}", experiment_folder(cluster_id, experiment_id), trial_id);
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
  if (trial.is_job()) return fmt::format("{}-{}", folder_name(trial.name), trial.task_id);
  return fmt::format("trial-{}{}{}", trial.id, trial.name.empty() ? "" : "-", folder_name(trial.name));
}

}  // namespace tbhub::master
