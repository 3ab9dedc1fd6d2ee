// tbhub experiment.

#include <nlohmann/json.hpp>

#include "cli/client/arguments.hpp"
#include "cli/client/client.hpp"
#include "cli/client/path_typos.hpp"
#include "cli/client/terminal.hpp"
#include "cli/experiments/commands.hpp"
#include "cli/experiments/deletions.hpp"
#include "cli/experiments/lookup.hpp"
#include "cli/experiments/run_patterns.hpp"
#include "common/base/setting.hpp"
#include "master/experiments/model/experiment.hpp"

namespace tbhub::cli {
namespace {

struct ExperimentOptions {
  std::string name;
  std::string config_file;
  std::string storage;
  std::string workspace;
  std::string description;
  Strings labels;
};

/// Scripts make many experiments of one name, so that is allowed, but a person should know.
void warn_of_namesakes(const Client& client, const Json& experiment) {
  const std::string name = experiment.at("name");
  const Json listing = client.get("/experiments?orderBy=desc&limit=200&name=" + http::percent_encode(name));
  for (const Json& other : listing.at("experiments")) {
    if (other.at("name") != name || other.at("id") == experiment.at("id") ||
        other.at("userId") != experiment.at("userId"))
      continue;
    return say(fmt::format("Warning: experiment {} is named {} too, so commands will need their IDs.",
                           text_of(other.at("id")), quote(name)));
  }
}

void create_experiment(const ClientOptions& options, const ExperimentOptions& experiment) {
  Json config = Json::object();
  if (!experiment.config_file.empty()) {
    const Setting file = Setting::from_yaml_file(experiment.config_file);
    // The file is checked here too, because the master's errors could not name its lines.
    master::read_experiment(file, {});
    config = file.to_json();
  }
  if (!experiment.name.empty()) set_at(config, "name", experiment.name);
  if (!experiment.description.empty()) set_at(config, "description", experiment.description);
  if (!experiment.workspace.empty()) set_at(config, "workspace", experiment.workspace);
  if (!experiment.labels.empty()) set_at(config, "labels", experiment.labels);
  if (!experiment.storage.empty()) set_at(config, "checkpoint_storage", absolute_uri(experiment.storage));
  const Client client(options);
  const Json reply = client.post("/experiments", {{"config", config}, {"unmanaged", true}});
  warn_of_namesakes(client, reply.at("experiment"));
  if (options.json) return print_json(reply);
  print_new_id(
      reply, "experiment",
      fmt::format("Add trials with `tbhub trial create {}`.", text_of(reply.at("experiment").at("id"))));
}

void declare_create_experiment(Subcommand& group) {
  Subcommand command = group.add_client_command("create", "Register an experiment, and print its ID");
  auto& experiment = command.variable<ExperimentOptions>();
  command.option("name", experiment.name, "Its name");
  command
      .option("--storage", experiment.storage, "The folder or URI under which its trials write event files")
      .value_name("PATH");
  command.option("-w,--workspace", experiment.workspace, "Let this workspace's members see it")
      .value_name("NAME");
  command.option("--description", experiment.description, "What it is about");
  command.option("--label", experiment.labels, "A label; may be repeated").one_value_each();
  command.option("--config-file", experiment.config_file, "Determined's experiment config")
      .value_name("FILE");
  command.on_run([&](const ClientOptions& options) {
    if (experiment.name.empty() && experiment.config_file.empty()) throw_missing("a name or --config-file");
    create_experiment(options, experiment);
  });
}

struct ImportOptions {
  std::string experiment;
  std::string source;
  std::string workspace;
  RunPatterns patterns;
};

void import_experiment(const ClientOptions& options, const ImportOptions& wanted) {
  const Client client(options);
  if (const std::optional<std::string> typo = explain_typo(client, wanted.source))
    throw Error(Code::NotFound, "{}", *typo);
  Json request{{parse_integer(wanted.experiment) ? "experimentId" : "experiment", wanted.experiment},
               {"source", source_object(wanted.source)}};
  request["source"].update({{"include", wanted.patterns.include}, {"exclude", wanted.patterns.exclude}});
  if (!wanted.workspace.empty()) request["workspace"] = wanted.workspace;
  Json reply = client.post("/experiments/import", request);
  if (reply.at("done") == false) say("Reading the event files. This takes a while for large logs.");
  while (reply.at("done") == false) reply = client.post("/experiments/import", request);
  if (options.json) return print_json(reply);
  const int added = reply.at("added");
  const int known = reply.at("known");
  print_new_id(
      reply, "experiment",
      fmt::format("Added {} trial{}{}. `tbhub trial list {}` shows them.", added, added == 1 ? "" : "s",
                  known == 0 ? "" : fmt::format(", and found {} that it had", known),
                  text_of(reply.at("experiment").at("id"))));
  for (const Json& warning : reply.at("warnings")) say("Warning: " + text_of(warning));
}

void declare_import_experiment(Subcommand& group) {
  Subcommand command = group.add_client_command(
      "import", "Make a trial of each run under a folder, and print the experiment's ID");
  auto& wanted = command.variable<ImportOptions>();
  command.option("name", wanted.experiment, "The experiment, which is created if you have none of this name")
      .required();
  command.option("source", wanted.source, "A folder of runs, a store's URI, or a quoted glob").required();
  command.option("-w,--workspace", wanted.workspace, "Let this workspace's members see it")
      .value_name("NAME");
  wanted.patterns.declare(command);
  command.on_run([&](const ClientOptions& options) { import_experiment(options, wanted); });
}

void list_experiments(const ClientOptions& options, bool all_users) {
  const Client client(options);
  const Json reply = client.get("/experiments" + client.owner_query(all_users));
  if (options.json) return print_json(reply);
  std::vector<Strings> rows{{"ID", "NAME", "OWNER", "STATE", "TRIALS", "STARTED", "LABELS"}};
  for (const Json& experiment : reply.at("experiments")) {
    rows.push_back({text_of(experiment.at("id")), experiment.at("name"), owner_of(experiment),
                    plain_state(experiment), text_of(experiment.at("numTrials")),
                    age_of(experiment.at("startTime")), join(experiment.at("labels").get<Strings>(), ",")});
  }
  rows.size() > 1 ? print_table(rows)
                  : say(fmt::format("No experiments yet. Register one with `tbhub experiment create NAME`.{}",
                                    all_users ? "" : " --all lists your workspaces' too."));
}

void declare_list_experiments(Subcommand& group) {
  Subcommand command = group.add_client_command("list", "List your experiments");
  command.alias("ls");
  auto& all_users = command.variable<bool>();
  command.flag("-a,--all", all_users, "List every experiment that you may see");
  command.on_run([&](const ClientOptions& options) { list_experiments(options, all_users); });
}

std::string experiment_path(const Client& client, const std::string& reference, Whose whose = Whose::Own) {
  return fmt::format("/experiments/{}", find_experiment_id(client, reference, whose));
}

void show_experiment(const ClientOptions& options, const std::string& reference) {
  const Client client(options);
  const Json reply = client.get(experiment_path(client, reference, Whose::Anybodys));
  options.json ? print_json(reply) : print(dump_yaml(reply.at("config")));
}

void declare_show_experiment(Subcommand& group) {
  Subcommand command = group.add_client_command("config", "Print an experiment's config");
  const auto& experiment = command.argument("experiment", kExperimentHelp);
  command.on_run([&](const ClientOptions& options) { show_experiment(options, experiment); });
}

void rename_experiment(const ClientOptions& options, const std::string& reference, const std::string& name) {
  const Client client(options);
  const Json reply = client.patch(experiment_path(client, reference), {{"name", name}});
  const Json& experiment = reply.at("experiment");
  warn_of_namesakes(client, experiment);
  options.json ? print_json(reply)
               : print(fmt::format("Experiment {} is now named {}", text_of(experiment.at("id")),
                                   text_of(experiment.at("name"))));
}

void declare_rename_experiment(Subcommand& group) {
  Subcommand command =
      group.add_client_command("rename", "Rename an experiment; its ID and its files stay as they are");
  const auto& experiment = command.argument("experiment", kExperimentHelp);
  const auto& name = command.argument("name", "Its new name");
  command.on_run([&](const ClientOptions& options) { rename_experiment(options, experiment, name); });
}

/// Looks every experiment up before it deletes any, so that a typo does not leave the work half done.
void delete_experiments(const ClientOptions& options, const Strings& references, bool confirmed) {
  const Client client(options);
  std::map<std::string, std::string> labels_by_path;
  std::vector<int> ids;
  for (const std::string& reference : references) {
    const std::string path = experiment_path(client, reference);
    const Json experiment = client.get(path).at("experiment");
    ids.push_back(experiment.at("id"));
    const int trials = experiment.at("numTrials");
    labels_by_path[path] = fmt::format("experiment {} ({}) of {}, with {} trial{}",
                                       text_of(experiment.at("id")), quote(text_of(experiment.at("name"))),
                                       owner_of(experiment), trials, trials == 1 ? "" : "s");
  }
  if (!confirmed) {
    for (const auto& [path, label] : labels_by_path) say("This deletes " + label + ".");
    say_boards_that_go(client, "experimentIds", ids);
    confirm_deletion(
        "Reported metrics, jobs, and boards that show nothing else go too. Files stay on disk, unless you "
        "first run\n"
        "`tbhub experiment delete-tb-files`. Delete for good?");
  }
  for (const auto& [path, label] : labels_by_path) delete_and_report(client, options, path, label);
}

void declare_delete_experiments(Subcommand& group) {
  Subcommand command =
      group.add_client_command("delete", "Delete experiments with their trials; files stay on disk");
  const auto& experiments = command.argument<Strings>("experiment", "Names or IDs");
  auto& confirmed = command.variable<bool>();
  command.flag("-y,--yes", confirmed, "Do not ask");
  command.on_run([&](const ClientOptions& options) { delete_experiments(options, experiments, confirmed); });
}

void delete_event_files(const ClientOptions& options, const std::string& reference, bool confirmed) {
  const Client client(options);
  const std::string path = experiment_path(client, reference);
  const Json experiment = client.get(path).at("experiment");
  const std::string name = experiment.at("name");
  const std::string storage =
      has_text(experiment, "storageRoot") ? text_of(experiment.at("storageRoot")) : "its trials' storage";
  if (!confirmed)
    confirm_deletion(fmt::format("Delete the event files of {} under {} for good?", quote(name), storage));
  const Json reply = client.remove(path + "/tensorboard-files");
  options.json ? print_json(reply)
               : print(fmt::format("Deleted any event files of {} under {}; its reported metrics, and "
                                   "folders named with --logs, are kept",
                                   name, storage));
}

void declare_delete_event_files(Subcommand& group) {
  Subcommand command =
      group.add_client_command("delete-tb-files", "Delete the event files in an experiment's storage");
  const auto& experiment = command.argument("experiment", kExperimentHelp);
  auto& confirmed = command.variable<bool>();
  command.flag("-y,--yes", confirmed, "Do not ask");
  command.on_run([&](const ClientOptions& options) { delete_event_files(options, experiment, confirmed); });
}

}  // namespace

void add_experiment_group(Subcommand& program) {
  Subcommand group = program.add_group("experiment", "Register, import, list, rename and delete experiments");
  declare_create_experiment(group);
  declare_import_experiment(group);
  declare_list_experiments(group);
  declare_show_experiment(group);
  declare_rename_experiment(group);
  declare_delete_experiments(group);
  declare_delete_event_files(group);
}

}  // namespace tbhub::cli
