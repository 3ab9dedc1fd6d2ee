#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "master/config/storage.hpp"
#include "master/config/values.hpp"
#include "master/experiments/deletion.hpp"
#include "master/experiments/lookup.hpp"
#include "master/experiments/numbering.hpp"
#include "master/experiments/routes.hpp"
#include "master/experiments/views.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

Json described(const ExperimentServices& services, const Call& call, int trial_id) {
  const Trial trial = trials_for(services.database, call, {trial_id}).front();
  return {{"trial", trial_object(call, experiment_for(services.database, call, trial.experiment_id), trial,
                                 SummaryTable(services.database).of_trials({trial_id}).at(trial_id))}};
}

/// Asks the agents about the folder that a trial names, as a launch on that folder would.
Strings warnings_about(const ExperimentServices& services, const Call& call, const Experiment& experiment,
                       const std::string& logs) {
  if (logs.empty()) return {};
  const Ownership reader{call.user().id, experiment.workspace_id};
  LocatedPaths located = services.locator.locate(
      {.ownership = reader, .sources = {Source{.uri = logs}}, .pool = call.policy().default_pool});
  if (located.refusal) located.warnings.emplace_back(located.refusal->what());
  return located.warnings;
}

std::optional<TrialState> read_state(const Setting& setting) {
  const std::optional<TrialState> state = parse_trial_state(setting.text());
  if (setting.present() && !state) setting.fail("expected running, completed, error or canceled");
  return state;
}

http::Response add_trial(const ExperimentServices& services, const Call& call, const Setting& request,
                         const std::string& external_id) {
  request.allow_keys({"experimentId", "hparams", "name", "labels", "state", "logs"}, {"unmanaged"});
  const Experiment experiment =
      experiment_for(services.database, call, id_from(request["experimentId"].required_text(), "experiment"));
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
      call.permissions({call.user().id, experiment.workspace_id}).require_path(trial.logs, "the path");
    });
  }
  trial.state =
      read_state(request["state"]).value_or(trial.logs.empty() ? TrialState::Running : TrialState::Completed);
  const int id = insert_trial(services.database, services.links, call, experiment, trial);
  services.refresher.experiment_changed(experiment.id);
  Json body = described(services, call, id);
  body["sourceWarnings"] = warnings_about(services, call, experiment, trial.logs);
  return reply(body);
}

http::Response create_trial(const ExperimentServices& services, const Call& call) {
  return add_trial(services, call, call.body(), "");
}

http::Response put_trial(const ExperimentServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"createTrialRequest", "externalTrialId"});
  std::ignore = body["externalTrialId"].required_text();
  return add_trial(services, call, body["createTrialRequest"], read_display_name(body["externalTrialId"]));
}

http::Response get_trial(const ExperimentServices& services, const Call& call) {
  return reply(described(services, call, id_from(call.parameter, "trial")));
}

http::Response patch_trial(const ExperimentServices& services, const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"state", "name"}, {"trialId"});
  Trial trial = trial_for(services.database, call);
  const std::optional<TrialState> state = read_state(body["state"]);
  ExperimentTables tables(services.database);
  if (body["name"].present()) {
    const std::string former = std::exchange(trial.name, trim(read_display_name(body["name"])));
    if (trial.name.empty() && trial.is_job()) body["name"].fail("a job's trial needs a name");
    tables.rename_trial(trial.id, trial.name);
    services.refresher.experiment_changed(trial.experiment_id);
    call.audit("trial.rename", label_of(trial), "from " + former);
  }
  // A call with neither field is a script's heartbeat.
  if (state || !body["name"].present()) tables.set_state(trial.id, state);
  return reply(described(services, call, trial.id));
}

http::Response delete_trial(const ExperimentServices& services, const Call& call) {
  const Deletion::Result result =
      Deletion{services.control, services.database, services.refresher, call}.of_trial(
          trial_for(services.database, call));
  return reply({{"deletedBoards", result.boards}, {"keptPaths", result.kept_paths}});
}

}  // namespace

RouteTable<ExperimentServices> trial_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/trials", Editor, Registration, Fail}, create_trial},
      {{"PUT", "/api/v1/trials", Editor, Registration, Retry}, put_trial},
      {{"GET", "/api/v1/trials/{id}", Viewer, Worker, Retry}, get_trial},
      {{"PATCH", "/api/v1/trials/{id}", Editor, Report, Fail}, patch_trial},
      {{"DELETE", "/api/v1/trials/{id}", Editor, Worker, Fail}, delete_trial},
  };
}

}  // namespace tbhub::master
