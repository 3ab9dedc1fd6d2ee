// Determined's detached mode, in which a training script reports on its trial.

#include <nlohmann/json.hpp>

#include "master/compat/determined/metric_reports.hpp"
#include "master/compat/determined/routes.hpp"
#include "master/config/storage.hpp"
#include "master/config/values.hpp"
#include "master/experiments/lookup.hpp"
#include "master/experiments/metric_table.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxLogLineBytes = 4 * kKiB;

http::Response start_trial(const DeterminedServices& services, const Call& call) {
  const Trial before = trial_for(services.database, call);
  if (before.run_id > 0 && !call.body()["resume"].boolean(true)) {
    throw Error(Code::InvalidArgument, "trial {} has run before; set resume to run it again", before.id);
  }
  const Json checkpoint = before.checkpoint.empty() ? Json() : Json(before.checkpoint);
  return reply({{"trialRunId", ExperimentTables(services.database).start_trial(before.id)},
                {"stepsCompleted", before.checkpoint_steps},
                {"latestCheckpoint", checkpoint}});
}

http::Response prepare_run(const DeterminedServices& services, const Call& call) {
  const Setting body = call.body();
  const Trial trial =
      trials_for(services.database, call, {id_from(body["runId"].required_text(), "trial")}).front();
  const Storage storage = read_storage(body["checkpointStorage"], {});
  if (storage.root.empty()) return empty_reply();
  // A script may join an experiment that another made with other storage.
  const Storage inherited = experiment_for(services.database, call, trial.experiment_id).storage;
  const bool differs =
      storage.root != inherited.root &&
      (storage.path.empty() || storage.type != inherited.type || storage.path != inherited.path);
  if (differs) call.permissions({call.user().id, trial.ownership.workspace_id}).require_storage(storage.root);
  ExperimentTables(services.database).set_storage_root(trial.id, differs ? storage.root : "", call.user().id);
  services.refresher.experiment_changed(trial.experiment_id);
  return empty_reply();
}

http::Response report_metrics(const DeterminedServices& services, const Call& call) {
  const Trial trial = trial_for(services.database, call);
  const MetricReport report = read_report(parse_json(call.request.body, kMaxSentValues), now());
  MetricTable(services.database).add(trial.id, report);
  services.refresher.experiment_changed(trial.experiment_id);
  return empty_reply();
}

http::Response report_progress(const DeterminedServices& services, const Call& call) {
  const Setting body = call.body();
  const int id = trial_for(services.database, call).id;
  // Progress that is not raw counts in a searcher's units, and tbhub has no searcher to give the total.
  if (body["isRaw"].boolean(true))
    ExperimentTables(services.database).set_progress(id, body["progress"].number(0, 0, 1));
  return empty_reply();
}

http::Response report_checkpoint(const DeterminedServices& services, const Call& call) {
  const Setting body = call.body();
  const Trial trial = trial_of_task(services.database, call, body["taskId"].required_text());
  const double steps = body["metadata"]["steps_completed"].number(0, 0, 0x1p53);
  ExperimentTables(services.database)
      .set_checkpoint(trial.id, read_display_name(body["uuid"]), static_cast<std::int64_t>(steps));
  return empty_reply();
}

http::Response report_status(const DeterminedServices& services, const Call& call) {
  ExperimentTables(services.database).set_state(trial_for(services.database, call).id, std::nullopt);
  return empty_reply();
}

http::Response get_metadata(const DeterminedServices& services, const Call& call) {
  return reply({{"metadata", parse_json(trial_for(services.database, call).metadata)}});
}

http::Response set_metadata(const DeterminedServices& services, const Call& call) {
  ExperimentTables(services.database)
      .set_metadata(trial_for(services.database, call).id, read_object(call.body()["metadata"]));
  return get_metadata(services, call);
}

http::Response add_trial_logs(const DeterminedServices& services, const Call& call) {
  std::map<std::string, std::vector<TrialLogLine>> by_task;
  for (const Setting& entry : call.body().items()) {
    // `text` would refuse a line with a NUL, and a script's output should not be lost for that.
    const Json line = entry["log"].to_json();
    std::string_view text = line.is_string() ? std::string_view(line.get_ref<const std::string&>()) : "";
    if (text.ends_with('\n')) text.remove_suffix(1);
    by_task[entry["task_id"].required_text()].push_back(
        {.rank = entry["rank"].integer(0, 0, 1000000), .text = printable(text.substr(0, kMaxLogLineBytes))});
  }
  for (const auto& [task_id, lines] : by_task)
    ExperimentTables(services.database).add_logs(trial_of_task(services.database, call, task_id).id, lines);
  return empty_reply();
}

http::Response get_trial_logs(const DeterminedServices& services, const Call& call) {
  const Trial trial = trial_for(services.database, call);
  const http::Query query = call.query();
  const bool newest_first = upper(query.get("orderBy")).ends_with("DESC");
  if (query.flag("follow"))
    throw Error(Code::Unimplemented, "a trial's log cannot be followed; leave out -f");
  std::vector<TrialLogLine> lines = ExperimentTables(services.database).logs(trial.id);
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

}  // namespace

RouteTable<DeterminedServices> detached_mode_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/trials/{id}/start", Editor, Report, Fail}, start_trial},
      {{"POST", "/api/v1/trials/{id}/metrics", Editor, Report, Retry, 16 * kMiB}, report_metrics},
      {{"POST", "/api/v1/trials/{id}/progress", Editor, Report, Retry}, report_progress},
      {{"POST", "/api/v1/trials/{id}/runner/metadata", Editor, Report, Retry}, report_status},
      {{"GET", "/api/v1/trials/{id}/logs", Viewer, Worker, Retry}, get_trial_logs},
      {{"POST", "/api/v1/runs/start", Editor, Report, Fail}, prepare_run},
      {{"GET", "/api/v1/runs/{id}/metadata", Viewer, Worker, Retry}, get_metadata},
      {{"POST", "/api/v1/runs/{id}/metadata", Editor, Report, Retry}, set_metadata},
      {{"POST", "/api/v1/checkpoints", Editor, Report, Retry, 16 * kMiB}, report_checkpoint},
      {{"POST", "/task-logs", Editor, Report, Fail, 16 * kMiB}, add_trial_logs},
  };
}

}  // namespace tbhub::master
