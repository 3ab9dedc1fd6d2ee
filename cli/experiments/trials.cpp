// tbhub trial.

#include <charconv>
#include <nlohmann/json.hpp>

#include "cli/client/arguments.hpp"
#include "cli/client/client.hpp"
#include "cli/client/path_typos.hpp"
#include "cli/client/terminal.hpp"
#include "cli/experiments/commands.hpp"
#include "cli/experiments/deletions.hpp"
#include "cli/experiments/lookup.hpp"
#include "cli/logs/logs.hpp"
#include "common/events/metric_names.hpp"
#include "master/experiments/model/metrics.hpp"

namespace tbhub::cli {
namespace {

constexpr const char* kTrialHelp = "A trial's ID, which `tbhub trial list EXPERIMENT` shows";

struct TrialOptions {
  std::string name;
  std::string logs;
  std::string state;
  Strings labels;
  Strings hparams;
};

struct ReportOptions {
  std::int64_t step = 0;
  bool validation = false;
  Strings values;
};

void create_trial(const ClientOptions& options, const std::string& experiment, const TrialOptions& trial) {
  const Client client(options);
  Json request{{"experimentId", find_experiment_id(client, experiment)},
               {"name", trial.name},
               {"labels", trial.labels},
               {"hparams", Json::object()}};
  apply_pairs(request["hparams"], trial.hparams, "--hparam");
  if (!trial.logs.empty()) request["logs"] = absolute_uri(trial.logs);
  if (!trial.state.empty()) request["state"] = trial.state;
  const Json reply = client.post("/trials", request);
  const Json& made = reply.at("trial");
  for (const Json& warning : reply.at("sourceWarnings")) say("Warning: " + text_of(warning));
  if (const std::optional<std::string> typo = explain_typo(client, trial.logs))
    say(fmt::format("Warning: {}\nIf so, `tbhub trial delete {}` undoes this.", *typo,
                    text_of(made.at("id"))));
  if (options.json) return print_json(reply);
  print_new_id(reply, "trial",
               has_text(made, "logs") ? "Its event files are read from " + text_of(made.at("logs"))
                                      : "Its experiment has no storage, so it shows only reported metrics.");
}

void declare_create_trial(Subcommand& group) {
  Subcommand command = group.add_client_command("create", "Add a trial to an experiment, and print its ID");
  const auto& experiment = command.argument("experiment", kExperimentHelp);
  auto& trial = command.variable<TrialOptions>();
  command.option("--name", trial.name, "What its run is called, after its ID");
  command.option("--logs", trial.logs, "A folder of event files outside the experiment's storage")
      .value_name("PATH");
  command.option("--hparam", trial.hparams, "A hyperparameter; may be repeated")
      .value_name("KEY=VALUE")
      .one_value_each();
  command.option("--label", trial.labels, "A label; may be repeated").one_value_each();
  command.option("--state", trial.state, "Running unless given, or completed with --logs");
  command.on_run([&](const ClientOptions& options) { create_trial(options, experiment, trial); });
}

/// The stored summaries are still worth listing if the files cannot be read.
void refresh_trials(const Client& client, int experiment_id) try {
  const Json reply = client.post(fmt::format("/experiments/{}/refresh", experiment_id), {{"wait", "3s"}});
  if (reply.at("done") == false)
    say("Note: the event files are still being read, so the list may be behind them.");
  for (const Json& warning : reply.at("warnings"))
    say("Warning: the list may be behind the event files, as " + text_of(warning));
} catch (const Error& error) {
  if (!is_transient(error)) throw;
}

/// Returns the first few pairs, because a trainer may log over a hundred.
std::string some_pairs(const Json& values, const Strings& names, const char* field = nullptr) {
  constexpr std::size_t kMaxPairs = 6;
  Strings pairs;
  for (const std::string& name : names) {
    if (!values.contains(name)) continue;
    pairs.push_back(pairs.size() == kMaxPairs
                        ? "..."
                        : name + "=" + short_text(field == nullptr ? values[name] : values[name].at(field)));
    if (pairs.size() > kMaxPairs) break;
  }
  return join(pairs, " ");
}

/// Puts first the hyperparameters in which the trials differ.
Strings hparam_names_of(const Json& trials) {
  std::map<std::string, bool> varies;
  for (const Json& trial : trials) {
    for (const auto& [name, value] : trial.at("hparams").items())
      varies[name] |= value != trials.front().at("hparams").value(name, Json()) && !events::names_run(name);
  }
  Strings names;
  for (const auto& [name, does] : varies) names.push_back(name);
  std::ranges::stable_partition(names, [&varies](const std::string& name) { return varies.at(name); });
  return names;
}

void list_trials(const ClientOptions& options, const std::string& experiment) {
  const Client client(options);
  const int experiment_id = find_experiment_id(client, experiment);
  refresh_trials(client, experiment_id);
  const Json reply =
      client.get(fmt::format("/experiments/{}/trials?metricNames={}", experiment_id, !options.json));
  if (options.json) return print_json(reply);
  const Strings hparams = hparam_names_of(reply.at("trials"));
  Strings metrics;
  for (const Json& metric : reply.at("metrics")) metrics.push_back(metric.at("name"));
  std::vector<Strings> rows{{"ID", "NAME", "STATE", "STEPS", "HPARAMS", "LATEST", "WARNING"}};
  for (const Json& trial : reply.at("trials")) {
    rows.push_back({text_of(trial.at("id")), trial.at("name"), plain_state(trial),
                    text_of(trial.at("totalBatchesProcessed")), some_pairs(trial.at("hparams"), hparams),
                    some_pairs(trial.at("latestMetrics"), metrics, "value"),
                    non_finite_text(trial.at("nonFinite"))});
  }
  rows.size() > 1 ? print_table(rows)
                  : say(fmt::format("No trials yet. Add one with `tbhub trial create {}`.", experiment_id));
}

void declare_list_trials(Subcommand& group) {
  Subcommand command = group.add_client_command("list", "List an experiment's trials");
  command.alias("ls");
  const auto& experiment = command.argument("experiment", kExperimentHelp);
  command.on_run([&](const ClientOptions& options) { list_trials(options, experiment); });
}

void set_trial_state(const ClientOptions& options, int id, const std::string& state) {
  const Json reply = Client(options).patch(fmt::format("/trials/{}", id), {{"state", state}});
  options.json ? print_json(reply) : print(fmt::format("Trial {} is {}", id, plain_state(reply.at("trial"))));
}

void declare_set_trial_state(Subcommand& group) {
  Subcommand command =
      group.add_client_command("set-state", "Mark a trial as running, completed, failed or cancelled");
  const auto& id = command.argument<int>("trial", kTrialHelp);
  const auto& state = command.argument("state", "running, completed, error or canceled");
  command.on_run([&](const ClientOptions& options) { set_trial_state(options, id, state); });
}

void rename_trial(const ClientOptions& options, int id, const std::string& name) {
  const Json reply = Client(options).patch(fmt::format("/trials/{}", id), {{"name", name}});
  options.json ? print_json(reply)
               : print(fmt::format("Trial {} is now named {}", id, text_of(reply.at("trial").at("name"))));
}

void declare_rename_trial(Subcommand& group) {
  Subcommand command = group.add_client_command("rename", "Rename a trial, and so its run in every board");
  const auto& id = command.argument<int>("trial", kTrialHelp);
  const auto& name = command.argument("name", "Its new name");
  command.on_run([&](const ClientOptions& options) { rename_trial(options, id, name); });
}

/// Looks every trial up before it deletes any, so that a typo does not leave the work half done.
void delete_trials(const ClientOptions& options, const std::vector<int>& ids, bool confirmed) {
  const Client client(options);
  std::map<int, std::string> labels;
  for (const int id : ids) {
    const Json trial = client.get(fmt::format("/trials/{}", id)).at("trial");
    labels[id] =
        fmt::format("trial {}{} of experiment {}", id,
                    has_text(trial, "name") ? fmt::format(" ({})", quote(text_of(trial.at("name")))) : "",
                    text_of(trial.at("experimentId")));
  }
  if (!confirmed) {
    for (const auto& [id, label] : labels) say("This deletes " + label + ".");
    say_boards_that_go(client, "trialIds", ids);
    confirm_deletion(
        "Reported metrics, jobs, and boards that show nothing else go too. Files stay on disk. Delete for "
        "good?");
  }
  for (const auto& [id, label] : labels)
    delete_and_report(client, options, fmt::format("/trials/{}", id), label);
}

void declare_delete_trials(Subcommand& group) {
  Subcommand command =
      group.add_client_command("delete", "Delete trials with their reported metrics; files stay on disk");
  const auto& ids = command.argument<std::vector<int>>("trial", "The trials' IDs");
  auto& confirmed = command.variable<bool>();
  command.flag("-y,--yes", confirmed, "Do not ask");
  command.on_run([&](const ClientOptions& options) { delete_trials(options, ids, confirmed); });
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

void declare_report_metrics(Subcommand& group) {
  Subcommand command = group.add_client_command("report", "Report metrics for one step");
  const auto& id = command.argument<int>("trial", kTrialHelp);
  auto& report = command.variable<ReportOptions>();
  command.option("metric", report.values, "Such as loss=0.25").value_name("NAME=NUMBER").required();
  command.option("--step", report.step, "How many batches are done").required();
  command.flag("--validation", report.validation, "They are validation metrics");
  command.on_run([&](const ClientOptions& options) { report_metrics(options, id, report); });
}

void show_trial_logs(const ClientOptions& options, int id) {
  print_log(Client(options), fmt::format("/trials/{}/logs", id), options.json);
}

void declare_show_trial_logs(Subcommand& group) {
  Subcommand command = group.add_client_command("logs", "Print what a detached script printed");
  const auto& id = command.argument<int>("trial", kTrialHelp);
  command.on_run([&](const ClientOptions& options) { show_trial_logs(options, id); });
}

}  // namespace

void add_trial_group(Subcommand& program) {
  Subcommand group =
      program.add_group("trial", "Register, rename and delete trials, and report their metrics");
  declare_create_trial(group);
  declare_list_trials(group);
  declare_report_metrics(group);
  declare_set_trial_state(group);
  declare_show_trial_logs(group);
  declare_rename_trial(group);
  declare_delete_trials(group);
}

}  // namespace tbhub::cli
