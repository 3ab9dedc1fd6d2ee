#include "master/experiments/views.hpp"

#include <nlohmann/json.hpp>

#include <limits>

#include "master/config/effective.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

Json experiment_config_object(const Experiment& experiment) {
  Json config{
      {"name", experiment.name},
      {"description", experiment.description},
      {"labels", experiment.labels},
      {"checkpoint_storage", storage_object(experiment.storage)},
      {"searcher",
       {{"metric", experiment.searcher_metric}, {"smaller_is_better", experiment.smaller_is_better}}}};
  if (!experiment.image.empty()) config["environment"]["image"] = for_all_devices(experiment.image);
  return config;
}

}  // namespace

std::string label_of(const Experiment& experiment) {
  return fmt::format("{} ({})", experiment.name, experiment.id);
}

std::string label_of(const Trial& trial) { return fmt::format("{} ({})", trial.name, trial.id); }

std::string logs_of(const Call& call, const Experiment& experiment, const Trial& trial) {
  const std::string& root = experiment.storage.root;
  return trial_path(trial,
                    root.empty() ? "" : join_path(root, experiment_folder(call.cluster_id(), experiment.id)),
                    call.cluster_id());
}

Json experiment_object(const Call& call, const Experiment& experiment) {
  return {{"id", experiment.id},
          {"name", experiment.name},
          {"description", experiment.description},
          {"labels", experiment.labels},
          {"externalExperimentId", experiment.external_id},
          {"username", experiment.owner_name},
          {"userId", experiment.owner_id},
          {"state", fmt::format("STATE_{}", to_string(experiment.state))},
          {"startTime", format_time(experiment.created_at)},
          {"endTime", time_or_null(experiment.ended_at)},
          {"progress", experiment.progress},
          {"numTrials", experiment.trial_count},
          {"tensorboardUrl", fmt::format("{}/experiments/{}/tensorboard", call.base_url(), experiment.id)},
          {"storageRoot", experiment.storage.root},
          {"archived", false},
          {"unmanaged", true},
          {"jobId", ""},
          {"resourcePool", ""},
          {"projectId", 1},
          {"projectOwnerId", 1},
          {"workspaceId", experiment.workspace_id},
          {"workspaceName", workspace_name(call, experiment.workspace_id)},
          {"role", to_string(role_on(call.user(), experiment.ownership()))},
          {"searcherType", "single"},
          {"config", experiment_config_object(experiment)},
          {"originalConfig", ""}};
}

Json trial_object(const Call& call, const Experiment& experiment, const Trial& trial) {
  Json latest = Json::object();
  for (const auto& [tag, series] : trial.series) {
    latest[tag.substr(kMetricPrefix.size())] = {{"step", series.last_step},
                                                {"value", number_json(series.last_value)}};
  }
  return {{"id", trial.id},
          {"experimentId", trial.experiment_id},
          {"taskId", trial.task_id},
          {"jobId", call.directory().job(trial.task_id) ? trial.task_id : ""},
          {"name", trial.name},
          {"labels", trial.labels},
          {"externalTrialId", trial.external_id},
          {"state", fmt::format("STATE_{}", to_string(trial.state))},
          {"startTime", format_time(trial.created_at)},
          {"endTime", time_or_null(trial.ended_at)},
          {"hparams", parse_json(trial.hparams)},
          {"restarts", std::max(trial.run_id - 1, 0)},
          {"totalBatchesProcessed",
           std::min<std::int64_t>(trial.steps_completed, std::numeric_limits<int>::max())},
          {"logs", logs_of(call, experiment, trial)},
          {"latestMetrics", latest}};
}

}  // namespace tbhub::master
