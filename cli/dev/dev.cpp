// tbhub dev: a master, an agent and a database in one command.

#include "agent/drivers/registry/registry.hpp"
#include "cli/client/terminal.hpp"
#include "cli/dev/commands.hpp"
#include "cli/dev/dev_state.hpp"
#include "cli/dev/postgres.hpp"
#include "cli/dev/python.hpp"
#include "cli/services/service.hpp"
#include "common/base/crypto.hpp"
#include "master/app/master.hpp"
#include "master/config/stores.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kDevSleepTimeout = 15s;

struct DevOptions {
  std::string state_dir;
  std::optional<int> port;
  std::string config_file;
  std::string runtime = "process";
  std::string python;
};

/// Returns the ports to try. Unless the user chose a port, the last run's comes first, so that boards' URLs
/// keep working.
std::vector<int> dev_ports(const DevOptions& options, const Setting& document, int configured,
                           const std::optional<Login>& previous) {
  const int wanted = options.port.value_or(configured);
  if (wanted != 0 && (options.port || document["port"].present())) return {wanted};
  std::vector<int> ports{wanted, 0};
  if (previous) ports.insert(ports.begin(), http::parse_address(previous->url, 0).port);
  return ports;
}

std::unique_ptr<master::Master> start_on_first_free(master::Config config, const std::vector<int>& ports) {
  for (auto port = ports.begin();; ++port) {
    config.listen.port = *port;
    try {
      return std::make_unique<master::Master>(config);
    } catch (const Error& error) {
      if (error.code() != Code::AlreadyExists || std::next(port) == ports.end()) throw;
      log::warning("port {} is taken", *port);
    }
  }
}

/// Lets jobs run without restrictions, except where the config sets some.
void allow_dev_jobs(const Setting& document, const Path& state_dir, master::Policy& policy) {
  master::JobRules& jobs = policy.jobs;
  jobs.enabled = document["jobs"]["enabled"].not_blank().boolean(true);
  if (!jobs.enabled) return;
  if (!document["jobs"]["service_accounts"].not_blank().present())
    jobs.service_accounts.push_back({.name = "*"});
  jobs.writes_anywhere = !document["security"]["writable_paths"].not_blank().present();
  if (!jobs.output.empty() || !policy.default_storage.root.empty()) return;
  jobs.output = state_dir / "outputs";
  if (!is_within_any(jobs.output, policy.allowed_paths)) policy.allowed_paths.push_back(jobs.output);
}

agent::Config dev_agent(const DevOptions& options, const master::Config& master,
                        const master::Master& running) {
  agent::Config config =
      agent::read_config(Setting::from_yaml("{master_host: 127.0.0.1, agent_id: dev}", "tbhub dev"));
  config.masters.front().port = running.port();
  config.token = running.agent_token();
  config.pool = master.policy.default_pool;
  config.state_dir = master.state_dir / "agent";
  config.runtime = options.runtime;
  config.python = options.python;
  return config;
}

void run_dev(DevOptions options) {
  const Setting document =
      options.config_file.empty() ? Setting::from_yaml("", "") : Setting::from_yaml_file(options.config_file);
  master::Config config = master::read_config(document);
  log::configure(config.log);
  warn_of_ignored_keys(document);
  if (document["db"].present()) log::warning("`tbhub dev` has a database of its own, so `db` is ignored");
  prepare_service();

  const DevState state(options.state_dir);
  if (agent::find_driver_type(options.runtime)->uses_host_python && options.python.empty())
    options.python = python_with_tensorboard(state.folder() / "venv");
  const PrivatePostgres postgres(state.folder());
  config.db = postgres.config();
  config.state_dir = state.folder();
  config.listen.host = "127.0.0.1";
  if (config.agent_token.empty()) config.agent_token = random_secret();
  if (!document["security"]["allowed_paths"].not_blank().present()) config.policy.allowed_paths = {"/"};
  config.policy.default_account.is_agents_own = true;
  allow_dev_jobs(document, state.folder(), config.policy);
  if (config.policy.uploads.storage.empty()) {
    config.policy.uploads.storage = state.folder() / "uploads";
    make_private_directory(config.policy.uploads.storage);
  }
  if (!document["proxy"]["board_domain"].present()) {
    config.site.board_domain = "boards.localhost";
    config.site.board_domain_is_optional = true;
  }
  if (!document["stores"].not_blank().present()) {
    std::ranges::move(master::stores_from_environment(), std::back_inserter(config.policy.stores));
  }
  const std::optional<Login> previous = state.previous();
  const auto running =
      start_on_first_free(config, dev_ports(options, document, config.listen.port, previous));
  AgentThread agent(dev_agent(options, config, *running));

  bool stopping = false;
  while (!stopping && !running->has_connected_agent()) stopping = wait_for_stop_signal(5ms);
  if (!stopping) {
    const Login login{
        http::Address{.host = config.listen.host, .port = running->port(), .tls = !config.tls_cert.empty()}
            .url(),
        running->admin_token(previous ? previous->token : ""), config.tls_cert};
    state.announce(login);
    print(fmt::format(
        "tbhub is ready at {}\nIn another terminal, run `tbhub start PATH`. Ctrl-C stops everything.",
        login.url));
    if (const std::vector<Login> known = known_logins(); !known.empty() && known.front().url != login.url) {
      print(fmt::format("Commands still go to {}. To send them here, run `export TBHUB_MASTER={}` first.",
                        known.front().url, login.url));
    }
    if (const Path password = state.folder() / "admin-password"; exists(password)) {
      print(fmt::format("If a page asks, log in as admin with the password in {}.", password.string()));
    }
    wait_for_stop_signal();
    state.withdraw();
    running->put_boards_to_sleep("`tbhub dev` was stopped", kDevSleepTimeout);
  }
  agent.finish();
}

}  // namespace

void add_dev(Subcommand& program) {
  Subcommand command = program.add_command("dev", "Run a master, an agent and a database on this machine");
  auto& dev = command.variable<DevOptions>();
  command.option("--state-dir", dev.state_dir, "Where all is kept; ~/.local/state/tbhub/dev unless given")
      .value_name("DIR");
  command.option("--port", dev.port, "The last run's, 8080 or any free port unless given").between(0, 65535);
  command.option("--config", dev.config_file, "A master's config").value_name("FILE");
  command.option("--runtime", dev.runtime, "How boards and jobs run; process unless given")
      .one_of(agent::driver_names());
  command
      .option("--python", dev.python, "A Python that has TensorBoard, for the process and sandbox runtimes")
      .value_name("PATH");
  command.on_run([&](const ClientOptions& /*options*/) { run_dev(dev); });
}

}  // namespace tbhub::cli
