// What a training script tells the master.

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "master/api/handlers.hpp"
#include "master/api/lookup.hpp"
#include "master/api/numbering.hpp"
#include "master/api/objects.hpp"
#include "master/core/model/sources.hpp"
#include "master/core/store/metric_store.hpp"

namespace tbhub::master::api {
namespace {

constexpr std::size_t kMaxLogLineBytes = 4 * kKiB;

ExperimentStore store_of(const Call& call) { return ExperimentStore(call.master.database); }

http::Response described(const Call& call, int trial_id) {
  const Trial trial = trials_for(call, {trial_id}).front();
  return reply({{"trial", trial_object(call, experiment_for(call, trial.experiment_id), trial)}});
}

std::optional<TrialState> read_state(const Setting& setting) {
  const std::optional<TrialState> state = parse_trial_state(setting.text());
  if (setting.present() && !state) setting.fail("expected running, completed, error or canceled");
  return state;
}

http::Response add_trial(const Call& call, const Setting& request, const std::string& external_id) {
  request.allow_keys({"experimentId", "hparams", "name", "labels", "state", "logs"}, {"unmanaged"});
  const Experiment experiment =
      experiment_for(call, id_from(request["experimentId"].required_text(), "experiment"));
  Trial trial{.experiment_id = experiment.id,
              .external_id = external_id,
              .task_id = fmt::format("{}.{}", experiment.id, random_uuid()),
              .name = request["name"].present() ? read_display_name(request["name"]) : external_id,
              .labels = read_labels(request["labels"]),
              .hparams = dump_json(read_object(request["hparams"]))};
  if (!request["logs"].text().empty()) {
    trial.logs = read_uri(request["logs"]);
    trial.placed_by = call.user().id;
    with_field("logs", [&] {
      call.allowance({call.user().id, experiment.workspace_id}).require_path(trial.logs, "the path");
    });
  }
  trial.state =
      read_state(request["state"]).value_or(trial.logs.empty() ? TrialState::Running : TrialState::Completed);
  const int id = store_trial(call, experiment, trial);
  call.master.refresher.experiment_changed(experiment.id);
  return described(call, id);
}

}  // namespace

http::Response create_trial(const Call& call) { return add_trial(call, call.body(), ""); }

http::Response put_trial(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"createTrialRequest", "externalTrialId"});
  std::ignore = body["externalTrialId"].required_text();
  return add_trial(call, body["createTrialRequest"], read_display_name(body["externalTrialId"]));
}

http::Response get_trial(const Call& call) { return described(call, id_from(call.parameter, "trial")); }

http::Response patch_trial(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"state"}, {"trialId"});
  const int id = trial_for(call).id;
  store_of(call).set_state(id, read_state(body["state"]));
  return described(call, id);
}

http::Response start_trial(const Call& call) {
  const Trial before = trial_for(call);
  if (before.run_id > 0 && !call.body()["resume"].boolean(true)) {
    throw Error(Code::InvalidArgument, "trial {} has run before; set resume to run it again", before.id);
  }
  const Json checkpoint = before.checkpoint.empty() ? Json() : Json(before.checkpoint);
  return reply({{"trialRunId", store_of(call).start_trial(before.id)},
                {"stepsCompleted", before.checkpoint_steps},
                {"latestCheckpoint", checkpoint}});
}

http::Response prepare_run(const Call& call) {
  const Setting body = call.body();
  const Trial trial = trials_for(call, {id_from(body["runId"].required_text(), "trial")}).front();
  const Storage storage = read_storage(body["checkpointStorage"], {});
  if (storage.root.empty()) return empty_reply();
  // A script may join an experiment that another made with other storage.
  const Storage usual = experiment_for(call, trial.experiment_id).storage;
  const bool differs = storage.root != usual.root &&
                       (storage.path.empty() || storage.type != usual.type || storage.path != usual.path);
  if (differs) call.allowance({call.user().id, trial.ownership.workspace_id}).require_storage(storage.root);
  store_of(call).set_storage_root(trial.id, differs ? storage.root : "", call.user().id);
  call.master.refresher.experiment_changed(trial.experiment_id);
  return empty_reply();
}

http::Response report_metrics(const Call& call) {
  const Trial trial = trial_for(call);
  const MetricReport report = read_report(parse_json(call.request.body, kMaxSentValues), now());
  MetricStore(call.master.database).add(trial.id, report);
  call.master.refresher.experiment_changed(trial.experiment_id);
  return empty_reply();
}

http::Response report_progress(const Call& call) {
  const Setting body = call.body();
  const int id = trial_for(call).id;
  // Otherwise it counts in the units of a searcher, and there is none here to say how many make the whole.
  if (body["isRaw"].boolean(true)) store_of(call).set_progress(id, body["progress"].number(0, 0, 1));
  return empty_reply();
}

http::Response report_checkpoint(const Call& call) {
  const Setting body = call.body();
  const Trial trial = trial_of_task(call, body["taskId"].required_text());
  const double steps = body["metadata"]["steps_completed"].number(0, 0, 0x1p53);
  store_of(call).set_checkpoint(trial.id, read_display_name(body["uuid"]), static_cast<std::int64_t>(steps));
  return empty_reply();
}

http::Response report_status(const Call& call) {
  store_of(call).set_state(trial_for(call).id, std::nullopt);
  return empty_reply();
}

http::Response get_metadata(const Call& call) {
  return reply({{"metadata", parse_json(trial_for(call).metadata)}});
}

http::Response set_metadata(const Call& call) {
  store_of(call).set_metadata(trial_for(call).id, read_object(call.body()["metadata"]));
  return get_metadata(call);
}

http::Response add_trial_logs(const Call& call) {
  std::map<std::string, std::vector<TrialLogLine>> by_task;
  for (const Setting& entry : call.body().items()) {
    // A NUL in a script's output is no reason to refuse the rest, as `text` would.
    const Json line = entry["log"].to_json();
    std::string_view text = line.is_string() ? std::string_view(line.get_ref<const std::string&>()) : "";
    if (text.ends_with('\n')) text.remove_suffix(1);
    by_task[entry["task_id"].required_text()].push_back(
        {.rank = entry["rank"].integer(0, 0, 1000000), .text = printable(text.substr(0, kMaxLogLineBytes))});
  }
  for (const auto& [task_id, lines] : by_task)
    store_of(call).add_logs(trial_of_task(call, task_id).id, lines);
  return empty_reply();
}

http::Response get_trial_logs(const Call& call) {
  const Trial trial = trial_for(call);
  const http::Query query = call.query();
  const bool newest_first = upper(query.get("orderBy")).ends_with("DESC");
  if (query.flag("follow"))
    throw Error(Code::Unimplemented, "a trial's log cannot be followed; leave out -f");
  std::vector<TrialLogLine> lines = store_of(call).logs(trial.id);
  if (newest_first) std::ranges::reverse(lines);
  if (const auto limit = static_cast<std::size_t>(query.count("limit")); limit > 0 && limit < lines.size())
    lines.resize(limit);
  std::string body;
  for (const TrialLogLine& line : lines) {
    const Json result{
        {"id", std::to_string(line.number)},   {"trialId", trial.id},       {"rankId", line.rank},
        {"timestamp", format_time(line.time)}, {"level", "LOG_LEVEL_INFO"}, {"message", line.text + "\n"}};
    body += dump_json({{"result", result}}) + "\n";
  }
  return http::json_response(std::move(body));
}

}  // namespace tbhub::master::api
