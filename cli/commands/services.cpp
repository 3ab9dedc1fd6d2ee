// master, agent and dev: the commands that run until they are told to stop.

#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "agent/app/agent.hpp"
#include "agent/kubernetes/pod_spec.hpp"
#include "cli/client/terminal.hpp"
#include "cli/commands/commands.hpp"
#include "cli/dev/postgres.hpp"
#include "cli/dev/python.hpp"
#include "common/base/crypto.hpp"
#include "master/app/master.hpp"
#include "master/config/stores.hpp"
#include "master/config/unsafe.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kDevSleepLimit = 15s;

void warn_of_ignored_keys(const Setting& document) {
  const Strings& keys = document.ignored();
  if (!keys.empty()) log::warning("these keys have no effect in tbhub: {}", join(keys, ", "));
}

void warn_of(const std::vector<UnsafeChoice>& choices) {
  for (const UnsafeChoice& choice : choices) log::warning("unsafe: {}. {}", choice.risk, choice.fix);
}

/// The keys, and those of `security`, that differ and are not among `reloaded`.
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

/// Until it is told to stop, gives `take_up` the config file anew at each SIGHUP.
void serve(const std::string& file, const Setting& first, std::string_view reloaded,
           const std::function<void(const Setting&)>& take_up) {
  wait_for_stop_signal([&] {
    try {
      const Setting document = Setting::from_yaml_file(file);
      const Strings others = changed_keys(first, document, reloaded);
      take_up(document);
      if (!others.empty()) log::warning("these changes need a restart: {}", join(others, ", "));
      log::info("the config has been reloaded");
    } catch (const std::exception& error) {
      log::error("the config stays as it was: {}", error.what());
    }
  });
}

/// Runs an agent on a thread. If it fails, the program is told to stop, and `finish` throws the cause.
class AgentThread {
 public:
  explicit AgentThread(agent::Config config)
      : agent_(std::move(config)), thread_([this](const std::stop_token& stop) {
          try {
            agent_.run(stop);
          } catch (const std::exception&) {
            failure_ = std::current_exception();
            kill(getpid(), SIGTERM);
          }
        }) {}

  void finish() {
    thread_ = {};
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  agent::Agent agent_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

/// The same port as last time, if the choice is ours, so that links keep working.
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

/// Whatever the config does not say otherwise, jobs just run.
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

}  // namespace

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
  serve(config_file, document, kReloaded, [&running](const Setting& changed) {
    master::Config fresh = master::read_config(changed);
    log::configure(fresh.log);
    running.reload(std::move(fresh.policy));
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
  serve(config_file, document, "log",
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

void run_dev(DevOptions options) {
  const Setting document =
      options.config_file.empty() ? Setting::from_yaml("", "") : Setting::from_yaml_file(options.config_file);
  master::Config config = master::read_config(document);
  log::configure(config.log);
  warn_of_ignored_keys(document);
  if (document["db"].present()) log::warning("`tbhub dev` has a database of its own, so `db` is ignored");
  prepare_service();

  const DevState state(options.state_dir);
  if (options.runtime == "process" && options.python.empty())
    options.python = python_with_tensorboard(state.folder() / "venv");
  const PrivatePostgres postgres(state.folder());
  config.db = postgres.config();
  config.state_dir = state.folder();
  config.listen.host = "127.0.0.1";
  if (config.agent_token.empty()) config.agent_token = random_secret();
  if (!document["security"]["allowed_paths"].not_blank().present()) config.policy.allowed_paths = {"/"};
  config.policy.default_account.is_agents_own = true;
  allow_dev_jobs(document, state.folder(), config.policy);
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
    if (const Path password = state.folder() / "admin-password"; exists(password)) {
      print(fmt::format("If a page asks, log in as admin with the password in {}.", password.string()));
    }
    wait_for_stop_signal();
    state.withdraw();
    running->put_boards_to_sleep("`tbhub dev` was stopped", kDevSleepLimit);
  }
  agent.finish();
}

}  // namespace tbhub::cli
