// tbhub master, agent and sidecar: the commands that run a service until they are told to stop.

#include <nlohmann/json.hpp>
#include <set>

#include "agent/drivers/kubernetes/pod_spec.hpp"
#include "cli/services/commands.hpp"
#include "cli/services/service.hpp"
#include "common/base/process.hpp"
#include "master/app/master.hpp"
#include "master/config/unsafe.hpp"

namespace tbhub::cli {
namespace {

void warn_of(const std::vector<UnsafeChoice>& choices) {
  for (const UnsafeChoice& choice : choices) log::warning("unsafe: {}. {}", choice.risk, choice.fix);
}

/// Returns the top-level keys, and the keys under `security`, that differ and are not among `reloaded`.
Strings changed_keys(const Setting& before, const Setting& after, std::string_view reloaded) {
  const auto is_reloaded = [reloaded](const std::string& key) {
    return std::ranges::any_of(split(reloaded, ' '),
                               [&key](std::string_view one) { return Setting::same_key(key, one); });
  };
  std::set<std::string> keys;
  for (const Json& change : Json::diff(before.to_json(), after.to_json())) {
    const std::string path = change.at("path");
    const std::vector<std::string_view> parts = split(path, '/');
    if (parts.empty()) continue;
    const bool is_inner = parts.size() > 1 && Setting::same_key(parts[0], "security");
    const std::string key = is_inner ? fmt::format("security.{}", parts[1]) : std::string(parts[0]);
    if (!is_reloaded(key)) keys.insert(key);
  }
  return {keys.begin(), keys.end()};
}

/// Waits for a stop signal. At each SIGHUP, reads the config file again and passes it to `apply`.
void serve_with_reloads(const std::string& file, const Setting& first, std::string_view reloaded,
                        const std::function<void(const Setting&)>& apply) {
  wait_for_stop_signal([&] {
    try {
      const Setting document = Setting::from_yaml_file(file);
      const Strings others = changed_keys(first, document, reloaded);
      apply(document);
      if (!others.empty()) log::warning("these changes need a restart: {}", join(others, ", "));
      log::info("the config has been reloaded");
    } catch (const std::exception& error) {
      log::error("the config stays as it was: {}", error.what());
    }
  });
}

void run_master(const std::string& config_file, bool allows_plain_http) {
  const Setting document = Setting::from_yaml_file(config_file);
  master::Config config = master::read_config(document);
  config.allows_plain_http = config.allows_plain_http || allows_plain_http;
  log::configure(config.log);
  warn_of_ignored_keys(document);
  warn_of(master::unsafe_choices(config));
  prepare_service();
  master::Master running(std::move(config));
  constexpr std::string_view kReloaded =
      "log tensorboard_timeout untouched_tab_timeout wake_on_request quotas jobs stores checkpoint_storage "
      "task_container_defaults "
      "security.allowed_paths security.writable_paths security.allowed_images security.default_task "
      "security.unix_accounts";
  serve_with_reloads(config_file, document, kReloaded, [&running](const Setting& changed) {
    master::Config reloaded_config = master::read_config(changed);
    log::configure(reloaded_config.log);
    running.reload(std::move(reloaded_config.policy));
  });
}

void run_agent(const std::string& config_file) {
  const Setting document = Setting::from_yaml_file(config_file);
  agent::Config config = agent::read_config(document);
  log::configure(config.log);
  warn_of_ignored_keys(document);
  warn_of(agent::unsafe_choices(config));
  prepare_service();
  AgentThread running(std::move(config));
  serve_with_reloads(config_file, document, "log",
                     [](const Setting& changed) { log::configure(agent::read_config(changed).log); });
  running.finish();
  log::info(
      "the agent is stopping; its boards and jobs keep running, and it adopts them when it starts again");
}

void run_sidecar(bool only_prepare) {
  if (only_prepare) return agent::prepare_pod();
  log::configure({});
  prepare_service();
  AgentThread running(agent::kubernetes::sidecar_config());
  wait_for_stop_signal();
  running.finish();
}

}  // namespace

void add_master(Subcommand& program) {
  Subcommand command = program.add_command("master", "Run a master");
  auto& config_file = command.variable<std::string>();
  auto& allows_plain_http = command.variable<bool>();
  command.option("--config", config_file, "Its YAML config").value_name("FILE").required();
  command.flag("--allow-plain-http", allows_plain_http, "Let other machines log in without TLS");
  command.on_run([&](const ClientOptions& /*options*/) { run_master(config_file, allows_plain_http); });
}

void add_sidecar(Subcommand& program) {
  Subcommand command = program.add_hidden_command("sidecar");
  auto& only_prepare = command.variable<bool>();
  command.flag("--prepare", only_prepare, "");
  command.on_run([&](const ClientOptions& /*options*/) { run_sidecar(only_prepare); });
}

Subcommand add_agent(Subcommand& program) {
  Subcommand command = program.add_command("agent", "Run an agent, or manage the cluster's agents");
  auto& config_file = command.variable<std::string>();
  command.option("--config", config_file, "Run an agent with this YAML config").value_name("FILE");
  command.on_run([&](const ClientOptions& /*options*/) {
    if (config_file.empty()) throw_missing("--config or a subcommand");
    run_agent(config_file);
  });
  return command;
}

}  // namespace tbhub::cli
