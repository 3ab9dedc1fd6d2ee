#include "master/experiments/views.hpp"

#include <nlohmann/json.hpp>

#include <limits>

#include "common/events/summaries.hpp"
#include "master/config/effective.hpp"
#include "master/core/model/stored_json.hpp"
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
  return trial_path(trial, storage_path_of(experiment, call.cluster_id()), call.cluster_id());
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

Json trial_object(const Call& call, const Experiment& experiment, const Trial& trial,
                  const TrialSummary& summary) {
  // What the trial itself has said counts before what is in its files.
  Json hparams = parse_json(trial.hparams);
  const events::Hyperparameters given = events::hyperparameters_of(hparams);
  for (const auto& [name, value] : summary.hparams.items()) {
    if (!given.contains(name)) hparams.emplace(name, value);
  }
  const std::optional<NonFinite> non_finite = non_finite_of(trial, summary);
  Json latest = Json::object();
  for (const auto& [name, metric] : summary.metrics.items())
    latest[name] = {{"step", metric.at("step")}, {"value", metric.at("value")}};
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
          {"hparams", hparams},
          {"restarts", std::max(trial.run_id - 1, 0)},
          {"totalBatchesProcessed", std::min<std::int64_t>(std::max(trial.steps_completed, summary.last_step),
                                                           std::numeric_limits<int>::max())},
          {"logs", logs_of(call, experiment, trial)},
          {"lastWrite", time_or_null(summary.last_write)},
          {"nonFinite", non_finite ? Json(*non_finite) : Json()},
          {"latestMetrics", latest}};
}

}  // namespace tbhub::master
