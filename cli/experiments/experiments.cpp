// tbhub experiment.

#include <nlohmann/json.hpp>

#include "cli/client/arguments.hpp"
#include "cli/client/client.hpp"
#include "cli/client/terminal.hpp"
#include "cli/experiments/commands.hpp"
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
  const Json reply = Client(options).post("/experiments", {{"config", config}, {"unmanaged", true}});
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
                  : say("No experiments yet. Register one with `tbhub experiment create NAME`.");
}

void declare_list_experiments(Subcommand& group) {
  Subcommand command = group.add_client_command("list", "List your experiments");
  auto& all_users = command.variable<bool>();
  command.flag("-a,--all", all_users, "List every experiment that you may see");
  command.on_run([&](const ClientOptions& options) { list_experiments(options, all_users); });
}

void show_experiment(const ClientOptions& options, int id) {
  const Json reply = Client(options).get(fmt::format("/experiments/{}", id));
  options.json ? print_json(reply) : print(dump_yaml(reply.at("config")));
}

void declare_show_experiment(Subcommand& group) {
  Subcommand command = group.add_client_command("config", "Print an experiment's config");
  const auto& id = command.argument<int>("experiment", "The experiment's ID");
  command.on_run([&](const ClientOptions& options) { show_experiment(options, id); });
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

void declare_delete_event_files(Subcommand& group) {
  Subcommand command =
      group.add_client_command("delete-tb-files", "Delete the event files in an experiment's storage");
  const auto& id = command.argument<int>("experiment", "The experiment's ID");
  auto& confirmed = command.variable<bool>();
  command.flag("-y,--yes", confirmed, "Do not ask");
  command.on_run([&](const ClientOptions& options) { delete_event_files(options, id, confirmed); });
}

}  // namespace

void add_experiment_group(Subcommand& program) {
  Subcommand group = program.add_group("experiment", "Register and list experiments");
  declare_create_experiment(group);
  declare_list_experiments(group);
  declare_show_experiment(group);
  declare_delete_event_files(group);
}

}  // namespace tbhub::cli
