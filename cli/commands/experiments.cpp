#include "cli/commands/experiments.hpp"

#include <nlohmann/json.hpp>

#include <charconv>

#include "cli/client/settings.hpp"
#include "cli/client/terminal.hpp"
#include "master/experiments/experiment.hpp"

namespace tbhub::cli {
namespace {

/// Prints only the ID, for a script to keep.
void announce(const ClientOptions& options, const Json& reply, const char* noun, const std::string& hint) {
  if (options.json) return print_json(reply);
  print(dump_json(reply.at(noun).at("id")));
  say(hint);
}

}  // namespace

void create_experiment(const ClientOptions& options, const ExperimentOptions& experiment) {
  Json config = Json::object();
  if (!experiment.config_file.empty()) {
    const Setting file = Setting::from_yaml_file(experiment.config_file);
    master::read_experiment(file, {});  // here, where errors can name the line
    config = file.to_json();
  }
  if (!experiment.name.empty()) set_at(config, "name", experiment.name);
  if (!experiment.description.empty()) set_at(config, "description", experiment.description);
  if (!experiment.workspace.empty()) set_at(config, "workspace", experiment.workspace);
  if (!experiment.labels.empty()) set_at(config, "labels", experiment.labels);
  if (!experiment.storage.empty()) set_at(config, "checkpoint_storage", absolute_uri(experiment.storage));
  const Json reply = Client(options).post("/experiments", {{"config", config}, {"unmanaged", true}});
  announce(options, reply, "experiment",
           fmt::format("Add trials with `tbhub trial create {}`.", text_of(reply.at("experiment").at("id"))));
}

void list_experiments(const ClientOptions& options, bool everyones) {
  const Client client(options);
  const Json reply = client.get("/experiments" + client.owner_query(everyones));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"ID", "NAME", "OWNER", "STATE", "TRIALS", "STARTED", "LABELS"}};
  for (const Json& experiment : reply.at("experiments")) {
    rows.push_back({text_of(experiment.at("id")), experiment.at("name"), owner_of(experiment),
                    plain_state(experiment), text_of(experiment.at("numTrials")),
                    age_of(experiment.at("startTime")), join(experiment.at("labels").get<Strings>(), ",")});
  }
  rows.size() > 1 ? print_table(rows)
                  : say("No experiments yet. Register one with `tbhub experiment create NAME`.");
}

void show_experiment(const ClientOptions& options, int id) {
  const Json reply = Client(options).get(fmt::format("/experiments/{}", id));
  options.json ? print_json(reply) : print(dump_yaml(reply.at("config")));
}

void delete_event_files(const ClientOptions& options, int id, bool confirmed) {
  const Client client(options);
  const std::string name = client.get(fmt::format("/experiments/{}", id)).at("experiment").at("name");
  if (!confirmed &&
      !contains(
          Strings{"y", "yes"},
          lower(ask(fmt::format("Delete the event files of {} for good? [y/N] ", quote(name)), false)))) {
    throw Error(Code::FailedPrecondition, "nothing was deleted; --yes goes ahead without asking");
  }
  const Json reply = client.remove(fmt::format("/experiments/{}/tensorboard-files", id));
  options.json ? print_json(reply)
               : print(fmt::format("Deleted the event files of {}; its reported metrics are kept", name));
}

void create_trial(const ClientOptions& options, int experiment_id, const TrialOptions& trial) {
  Json request{{"experimentId", experiment_id},
               {"name", trial.name},
               {"labels", trial.labels},
               {"hparams", Json::object()}};
  apply_pairs(request["hparams"], trial.hparams, "--hparam");
  if (!trial.logs.empty()) request["logs"] = absolute_uri(trial.logs);
  if (!trial.state.empty()) request["state"] = trial.state;
  const Json reply = Client(options).post("/trials", request);
  const Json& made = reply.at("trial");
  announce(options, reply, "trial",
           has(made, "logs") ? "Its event files are read from " + text_of(made.at("logs"))
                             : "Its experiment has no storage, so it shows only reported metrics.");
}

void list_trials(const ClientOptions& options, int experiment_id) {
  const Json reply = Client(options).get(fmt::format("/experiments/{}/trials", experiment_id));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"ID", "NAME", "STATE", "STEPS", "HPARAMS", "LATEST"}};
  for (const Json& trial : reply.at("trials")) {
    rows.push_back({text_of(trial.at("id")), trial.at("name"), plain_state(trial),
                    text_of(trial.at("totalBatchesProcessed")), pairs_of(trial.at("hparams")),
                    pairs_of(trial.at("latestMetrics"), "value")});
  }
  rows.size() > 1 ? print_table(rows)
                  : say(fmt::format("No trials yet. Add one with `tbhub trial create {}`.", experiment_id));
}

void set_trial_state(const ClientOptions& options, int id, const std::string& state) {
  const Json reply = Client(options).patch(fmt::format("/trials/{}", id), {{"state", state}});
  options.json ? print_json(reply) : print(fmt::format("Trial {} is {}", id, plain_state(reply.at("trial"))));
}

void report_metrics(const ClientOptions& options, int id, const ReportOptions& report) {
  Json values = Json::object();
  for (const std::string_view pair : report.values) {
    const std::size_t equals = pair.rfind('=');
    double value = 0;
    const auto [end, error] = std::from_chars(pair.begin() + (equals + 1), pair.end(), value);
    if (equals == std::string::npos || equals == 0 || error != std::errc() || end != pair.end()) {
      throw Error(Code::InvalidArgument, "{}: expected NAME=NUMBER", quote(pair));
    }
    values[std::string(pair.substr(0, equals))] = master::number_json(value);
  }
  const Json reply = Client(options).post(
      fmt::format("/trials/{}/metrics", id),
      {{"group", report.validation ? "validation" : "training"},
       {"metrics", {{"stepsCompleted", report.step}, {"metrics", {{"avgMetrics", values}}}}}});
  if (options.json) print_json(reply);
}

void show_trial_logs(const ClientOptions& options, int id) {
  Client(options).print_log(fmt::format("/trials/{}/logs", id), options.json);
}

}  // namespace tbhub::cli
