#include "agent/config/config.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "agent/drivers/registry/registry.hpp"
#include "common/base/error.hpp"
#include "common/base/process.hpp"
#include "common/protocol/agent_info.hpp"

namespace tbhub::agent {
namespace {

constexpr std::size_t kLeastKeyBytes = 16;

http::Address read_master(const Setting& document, const Setting& host, const std::string& name,
                          bool is_alone) {
  const Setting tls = document["security"]["tls"];
  tls.allow_keys({"enabled", "master_cert", "master_cert_name", "skip_verify"},
                 {"client_cert", "client_key"});
  const bool encrypted = tls["enabled"].boolean(tls["master_cert"].present());
  const int port = document["master_port"].integer(encrypted ? 8443 : 8080, 1, 65535);
  const bool is_ipv6 = std::ranges::count(name, ':') > 1 && name.find_first_of("/[") == std::string::npos;
  http::Address address;
  try {
    address = http::parse_address(is_ipv6 ? "[" + name + "]" : name, port);
  } catch (const Error& error) {
    host.fail(error.what());
  }
  if (document["master_port"].present() && is_alone) address.port = port;
  address.tls = address.tls || encrypted;
  address.trust = {.ca_file = tls["master_cert"].file(),
                   .server_name = tls["master_cert_name"].text(),
                   .skip_verify = tls["skip_verify"].boolean(false)};
  if (!address.trust.ca_file.empty() && !exists(Path(address.trust.ca_file)))
    tls["master_cert"].fail("there is no such file");
  return address;
}

/// The masters are given as a list, or as text with commas.
std::vector<http::Address> read_masters(const Setting& document) {
  const Setting hosts = document["master_host"];
  Strings names;
  for (const Setting& item : hosts.items()) {
    const std::string text = item.required_text();
    for (const std::string_view name : split(text, ',')) names.emplace_back(trim(name));
  }
  if (!hosts.present()) std::ignore = hosts.required_text();
  if (names.empty()) hosts.fail("name at least one master");
  std::vector<http::Address> masters;
  for (const std::string& name : names)
    masters.push_back(read_master(document, hosts, name, names.size() == 1));
  return masters;
}

std::string read_name(const Setting& setting, const std::string& fallback) {
  std::string name = setting.text(fallback);
  if (!protocol::is_valid_name(name))
    setting.fail(fmt::format("{} will not do; {}", quote(name), protocol::kNameRule));
  return name;
}

std::string read_runtime(const Setting& setting, const std::string& fallback) {
  Strings names = driver_names();
  names.emplace_back("kubernetes");
  return setting.choice({names.begin(), names.end()}, fallback);
}

/// Reads a name to look for in `PATH`, or a file.
std::string read_program(const Setting& setting) {
  return contains(setting.text(), '/') ? setting.file().string() : setting.text();
}

std::string read_docker_socket(const Setting& setting, const std::string& fallback) {
  constexpr std::string_view kScheme = "unix://";
  const std::string variable = environment("DOCKER_HOST");
  std::string socket = setting.text(variable.starts_with(kScheme) ? variable : fallback);
  if (socket.starts_with(kScheme)) socket.erase(0, kScheme.size());
  if (!socket.starts_with('/')) setting.fail("expected the path of Docker's unix socket");
  return socket;
}

JobSettings read_jobs(const Setting& section) {
  // A limit is no reservation, and few jobs keep all their CPUs busy.
  constexpr int kCpusPerCore = 4;
  section.allow_keys({"cpus", "gpus", "network", "disk"});
  JobSettings jobs{.cpus = section["cpus"].not_blank().number(
                       kCpusPerCore * std::thread::hardware_concurrency(), 0, 1000000)};
  for (const Setting& item : section["gpus"].items()) {
    const std::string text = item.required_text();
    for (const std::string_view part : split(text, ',')) {
      const std::string gpu(trim(part));
      if (!protocol::is_valid_name(gpu))
        item.fail("expected the index or the UUID of a GPU, as `nvidia-smi -L` shows them");
      if (contains(jobs.gpus, gpu)) item.fail(fmt::format("GPU {} is listed twice", gpu));
      jobs.gpus.push_back(gpu);
    }
  }
  if (section["network"].present()) jobs.network = read_name(section["network"], "");
  jobs.disk_bytes = section["disk"].size(jobs.disk_bytes, kMiB);
  return jobs;
}

std::string read_pod_template(const Setting& pod) {
  pod.allow_keys({"metadata", "spec"}, {"apiVersion", "kind"});
  pod["metadata"].allow_keys({"labels", "annotations"});
  for (const char* key : {"containers", "initContainers", "volumes"}) {
    if (pod["spec"][key].present())
      pod["spec"][key].fail("these are tbhub's own; for a claim, use kubernetes.volumes");
  }
  Json json{{"spec", pod["spec"].present() ? pod["spec"].to_json() : Json::object()}};
  for (const char* key : {"labels", "annotations"}) {
    if (pod["metadata"][key].present()) json["metadata"][key] = pod["metadata"][key].to_json();
  }
  return dump_json(json);
}

void read_kubernetes(const Setting& document, Config& config) {
  const Setting section = document["kubernetes"];
  section.allow_keys({"kubeconfig", "context", "namespace", "sidecar_image", "sidecar_memory", "volumes",
                      "cache_claim", "assigned_ids", "pod_template"});
  if (config.runtime != "kubernetes") {
    if (section.present()) section.fail("this needs container_runtime: kubernetes");
    return;
  }
  KubernetesSettings& settings = config.kubernetes;
  settings.kubeconfig = section["kubeconfig"].file();
  settings.context = section["context"].text();
  if (section["namespace"].present()) settings.name_space = read_name(section["namespace"], "");
  settings.sidecar_image = section["sidecar_image"].required_text();
  settings.sidecar_memory = section["sidecar_memory"].size(settings.sidecar_memory, kMiB);
  settings.cache_claim = section["cache_claim"].text();
  settings.has_assigned_ids = section["assigned_ids"].boolean(false);
  settings.pod_template = read_pod_template(section["pod_template"]);
  for (const char* key : {"shared_roots", "local_roots", "jobs"}) {
    if (document[key].present())
      document[key].fail("a Kubernetes agent runs no jobs, and its roots are kubernetes.volumes");
  }
  config.local_roots.clear();
  for (const Setting& volume : section["volumes"].items()) {
    volume.allow_keys({"claim", "path"});
    const Strings paths = volume["path"].absolute_paths();
    if (paths.size() != 1 || paths.front() == "/" || contains(config.shared_roots, paths.front()))
      volume["path"].fail("give each claim one folder of its own, such as /srv/ml");
    settings.volumes.push_back({volume["claim"].required_text(), paths.front()});
    config.shared_roots.push_back(paths.front());
  }
  if (config.gateway_host.empty() || config.gateway.port == 0)
    document["gateway"].fail("pods dial the agent, so give its advertised_host and port");
}

}  // namespace

Config read_config(const Setting& document) {
  document.allow_keys({"master_host",   "master_port", "agent_id",   "resource_pool",
                       "state_dir",     "log",         "security",   "container_runtime",
                       "docker_socket", "python",      "memory",     "shared_roots",
                       "local_roots",   "gateway",     "cache_size", "rclone",
                       "warm_pool",     "jobs",        "kubernetes", "metrics"},
                      {"agent_reconnect_attempts",
                       "agent_reconnect_backoff",
                       "api_enabled",
                       "artificial_slots",
                       "bind_ip",
                       "bind_port",
                       "config_file",
                       "container_auto_remove_disabled",
                       "container_master_host",
                       "container_master_port",
                       "debug",
                       "fluent",
                       "ftp_proxy",
                       "hooks",
                       "http_proxy",
                       "https_proxy",
                       "label",
                       "no_proxy",
                       "slot_type",
                       "tls",
                       "tls_cert",
                       "tls_key",
                       "visible_gpus"});
  const Setting security = document["security"];
  security.allow_keys({"agent_token", "agent_token_file", "agent_key", "agent_key_file", "tls"});
  const Setting gateway = document["gateway"];
  gateway.allow_keys({"listen_address", "port", "advertised_host"}, {"tls"});

  Config config;
  config.masters = read_masters(document);
  config.id = read_name(document["agent_id"], host_name());
  config.token = security.secret("agent_token");
  config.key = security.secret("agent_key");
  if (!config.key.empty() && config.key.size() < kLeastKeyBytes)
    security["agent_key"].fail(fmt::format("give at least {} random characters", kLeastKeyBytes));
  config.pool = read_name(document["resource_pool"], config.pool);
  config.state_dir = document["state_dir"].file(user_state_directory() / ("agent-" + config.id));
  config.log = log::read_options(document["log"]);
  config.runtime = read_runtime(document["container_runtime"], config.runtime);
  config.docker_socket = read_docker_socket(document["docker_socket"], config.docker_socket);
  config.python = read_program(document["python"]);
  config.rclone = read_program(document["rclone"]);
  config.cache_bytes = document["cache_size"].size(config.cache_bytes, kMiB);
  config.warm_pool = document["warm_pool"].integer(config.warm_pool, 0, 64);
  config.memory_bytes = document["memory"].size(0, kMiB);
  config.jobs = read_jobs(document["jobs"]);
  if (const DriverType* driver = find_driver_type(config.runtime);
      driver != nullptr && !driver->runs_jobs && document["jobs"].present() && config.jobs.cpus > 0)
    document["jobs"].fail(fmt::format("the {} runtime runs no jobs; remove this section", config.runtime));
  if (!config.jobs.network.empty() && config.runtime != "docker")
    document["jobs"]["network"].fail("this needs the docker runtime");
  config.shared_roots = document["shared_roots"].absolute_paths();
  if (document["shared_roots"].present() || document["local_roots"].present()) {
    config.local_roots = document["local_roots"].absolute_paths();
  } else {
    // With neither list, the agent offers the whole machine.
    for (const char* key : {"shared_roots", "local_roots"}) std::ignore = document[key].not_blank();
  }
  config.gateway_host = gateway["advertised_host"].text();
  // A master on this machine needs no port that the network can reach.
  const bool local =
      config.gateway_host.empty() && std::ranges::all_of(config.masters, [](const http::Address& master) {
        return master.host.starts_with("127.");
      });
  config.gateway.host = gateway["listen_address"].not_blank().text(local ? "127.0.0.1" : "");
  config.gateway.port = gateway["port"].integer(0, 0, 65535);
  read_kubernetes(document, config);
  const Setting metrics = document["metrics"];
  metrics.allow_keys({"listen_address", "port"});
  if (metrics.present() && !metrics["port"].present()) metrics["port"].fail("give the port to serve them on");
  if (metrics.present())
    config.metrics = {.host = metrics["listen_address"].not_blank().text(),
                      .port = metrics["port"].integer(0, 1, 65535)};
  return config;
}

std::vector<UnsafeChoice> unsafe_choices(const Config& config) {
  const DriverType* driver = find_driver_type(config.runtime);
  if (driver == nullptr || !driver->risk) return {};
  return {*driver->risk};
}

DriverSettings driver_settings(const Config& config) {
  return {.agent_id = config.id,
          .state_dir = config.state_dir,
          .docker_socket = config.docker_socket,
          .python = config.python,
          .job_network = config.jobs.network};
}

}  // namespace tbhub::agent
