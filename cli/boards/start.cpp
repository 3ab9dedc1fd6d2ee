// tbhub start.

#include <nlohmann/json.hpp>

#include "cli/boards/board_url.hpp"
#include "cli/boards/commands.hpp"
#include "cli/boards/source_options.hpp"
#include "cli/client/arguments.hpp"
#include "common/base/setting.hpp"
#include "master/boards/config/board_config.hpp"

namespace tbhub::cli {
namespace {

struct StartOptions {
  SourceOptions sources;
  std::optional<std::string> name;
  std::string config_file;
  Strings config_pairs;
  /// The values of options that set one key of the config, by that key.
  std::map<std::string, std::string> config_keys;
  bool is_new = false;
  std::string workspace;
};

/// Starts from the file, which `--config` overrides, and the other options override both.
Json config_of(const StartOptions& start, const Strings& tensorboard_args) {
  Json config = Json::object();
  if (!start.config_file.empty()) {
    const Setting file = Setting::from_yaml_file(start.config_file);
    // The file is checked here too, because the master's errors could not name its lines.
    Strings notes;
    master::read_board_config(file, {}, {}, notes);
    config = file.to_json();
  }
  apply_pairs(config, start.config_pairs, "--config");
  if (!tensorboard_args.empty()) set_at(config, "tensorboard_args", tensorboard_args);
  for (const auto& [key, value] : start.config_keys) {
    if (!value.empty()) set_at(config, key, value);
  }
  return config;
}

Json launch_request(const Client& client, const StartOptions& start, const Strings& tensorboard_args) {
  Json request = sources_request(client, start.sources);
  if (start.name) request["name"] = *start.name;
  request.update({{"config", config_of(start, tensorboard_args)}, {"reuse", !start.is_new}});
  if (!start.workspace.empty()) request["workspace"] = start.workspace;
  return request;
}

}  // namespace

void add_start(Subcommand& program) {
  Subcommand command = program.add_client_command(
      "start", "Show folders, experiments or trials in a TensorBoard, and print its link");
  auto& start = command.variable<StartOptions>();
  const Strings& tensorboard_args = command.words_after_dashes("TensorBoard's own flags go after --");
  command.refuse_flags({"--port", "--host", "--bind_all", "--reuse_port", "--path_prefix"},
                       "tbhub chooses the board's address, and prints its link");
  command.refuse_flags({"--logdir_spec"}, "write each source as NAME=PATH, with spaces between them");
  command.option("--name", start.name, "What the board is called; one that exists already is renamed")
      .value_name("NAME");
  add_source_options(command, start.sources);
  command.option("--config-file", start.config_file, "A board's config, in YAML").value_name("FILE");
  command.option("--config", start.config_pairs, "One key of it, such as resources.memory=8G")
      .value_name("KEY=VALUE")
      .one_value_each();
  command.flag("--new", start.is_new, "Make another board, even if one shows this already");
  command.option("-w,--workspace", start.workspace, "Let this workspace's members see it").value_name("NAME");
  const UrlOptions& how = add_url_options(command, true);
  const auto config_key = [&](const char* name, const char* key, const char* value_name, const char* help) {
    command.option(name, start.config_keys[key], help).value_name(value_name);
  };
  config_key("--description", "description", "TEXT", "What lists show in place of the paths");
  config_key("--idle-timeout", "idle_timeout", "TIME",
             "Sleep after this long without a request, such as 30m; 0 is never");
  config_key("--max-runtime", "max_runtime", "TIME", "End it once it has run this long, sleep aside");
  config_key("--image", "environment.image", "IMAGE", "A container image that has TensorBoard");
  config_key("--memory", "resources.memory", "SIZE", "The memory limit, such as 8G");
  config_key("--pool", "resources.resource_pool", "NAME", "The resource pool");
  config_key("--agent", "resources.agent", "ID", "Run on this agent only");
  config_key("--priority", "resources.priority", "N", "From 1 to 99; lower goes first in the queue");
  command.footer(
      "Flags after -- go to TensorBoard. The same command again returns the same board.\n\n"
      "Examples:\n"
      "  tbhub start runs/ --name first-try\n"
      "  tbhub start 's3://logs/sweep-*' --exclude eval\n"
      "  tbhub start 7 --top 5 --by loss\n"
      "  tbhub start baseline=/srv/ml/a tuned=/srv/ml/b -- --samples_per_plugin=images=100");
  command.on_run([&](const ClientOptions& options) {
    require_sources(start.sources);
    const Client client(options);
    follow_launch(client, options,
                  client.post_once("/tensorboards", launch_request(client, start, tensorboard_args)), how);
  });
}

}  // namespace tbhub::cli
