#include "master/config/config.hpp"

#include <thread>

#include "common/protocol/agent_info.hpp"
#include "master/config/access.hpp"
#include "master/config/jobs.hpp"
#include "master/config/storage.hpp"
#include "master/config/stores.hpp"
#include "master/config/values.hpp"

namespace tbhub::master {
namespace {

DatabaseConfig read_database(const Setting& section) {
  section.allow_keys(
      {"host", "port", "name", "user", "password", "password_file", "ssl_mode", "ssl_root_cert"},
      {"migrations", "views_and_triggers"});
  const DatabaseConfig fallback;
  DatabaseConfig config{.host = section["host"].text(fallback.host),
                        .port = section["port"].integer(fallback.port, 1, 65535),
                        .name = section["name"].text(fallback.name),
                        .user = section["user"].text(fallback.user),
                        .password = section.secret("password"),
                        .ssl_root_cert = section["ssl_root_cert"].file()};
  config.ssl_mode = section["ssl_mode"].not_blank().choice(
      {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"},
      is_on_this_machine(config) ? "prefer" : "require");
  return config;
}

ContainerDefaults read_defaults(const Setting& section) {
  section.allow_keys(
      {"image", "force_pull_image", "memory", "max_memory", "memory_reservation", "cpus", "max_processes",
       "pull_timeout", "start_timeout", "environment_variables", "bind_mounts", "registry_auth"},
      {"add_capabilities", "checkpoint_gc_pod_spec", "cpu_pod_spec", "devices", "drop_capabilities",
       "dtrain_network_interface", "gloo_port_range", "gpu_pod_spec", "kubernetes", "log_policies",
       "nccl_port_range", "network_mode", "pbs", "preemption_timeout", "shm_size_bytes", "slurm",
       "startup_hook", "work_dir"});
  const ContainerDefaults fallback;
  ContainerDefaults defaults{
      .image = read_image(section["image"], fallback.image),
      .force_pull = section["force_pull_image"].boolean(fallback.force_pull),
      .memory_reservation = section["memory_reservation"].size(fallback.memory_reservation, kMiB),
      .cpus = section["cpus"].number(fallback.cpus, 0.1, 1024),
      .max_processes = section["max_processes"].integer(fallback.max_processes, 32, 1000000),
      .pull_timeout = section["pull_timeout"].duration(fallback.pull_timeout, 1s),
      .start_timeout = section["start_timeout"].duration(fallback.start_timeout, 1s),
      .environment = read_environment(section["environment_variables"]),
      .mounts = read_mounts(section["bind_mounts"])};
  defaults.registry_login = read_registry_login(section["registry_auth"], defaults.image, true);
  for (protocol::Mount& mount : defaults.mounts) mount.trusted = true;
  // If only one of `memory` and `max_memory` is given, the other's default is adjusted to fit it.
  const std::int64_t cap = section["max_memory"].size(fallback.max_memory, kLeastMemory);
  defaults.memory = section["memory"].size(std::min(fallback.memory, cap), kLeastMemory);
  defaults.max_memory =
      section["max_memory"].size(std::max(fallback.max_memory, defaults.memory), defaults.memory);
  return defaults;
}

void read_pools(const Setting& list, Policy& policy) {
  const std::vector<Setting> items = list.items();
  if (!items.empty()) policy.pools.clear();
  for (const Setting& item : items) {
    item.allow_keys({"pool_name", "max_aux_containers_per_agent", "agent_reconnect_wait", "workspaces"},
                    {"agent_reattach_enabled", "description", "kubernetes_namespace",
                     "max_cpu_containers_per_agent", "provider", "scheduler", "task_container_defaults"});
    const std::string name = item["pool_name"].required_text();
    if (!protocol::is_valid_name(name)) item["pool_name"].fail(protocol::kNameRule);
    read_limit(item, name, policy.pool_limits);
    const Pool fallback;
    const Pool pool{item["max_aux_containers_per_agent"].integer(fallback.max_boards_per_agent, 0, 1000000),
                    item["agent_reconnect_wait"].duration(fallback.agent_reconnect_wait, 1s)};
    if (!policy.pools.emplace(name, pool).second)
      item["pool_name"].fail("two pools have this name; rename one");
  }
  if (!policy.pools.contains(policy.default_pool)) policy.default_pool = items.front()["pool_name"].text();
}

void read_resource_manager(const Setting& section, Policy& policy) {
  section.allow_keys({"default_aux_resource_pool", "scheduler"}, {"client_ca",
                                                                  "cluster_name",
                                                                  "default_compute_resource_pool",
                                                                  "default_cpu_resource_pool",
                                                                  "default_gpu_resource_pool",
                                                                  "default_namespace",
                                                                  "default_scheduler",
                                                                  "determined_master_host",
                                                                  "determined_master_port",
                                                                  "determined_master_scheme",
                                                                  "fluent",
                                                                  "internal_task_gateway",
                                                                  "kubeconfig_path",
                                                                  "leave_kubernetes_resources",
                                                                  "master_service_name",
                                                                  "max_slots_per_pod",
                                                                  "metadata",
                                                                  "name",
                                                                  "namespace",
                                                                  "no_default_resource_pools",
                                                                  "require_authentication",
                                                                  "slot_resource_requests",
                                                                  "slot_type",
                                                                  "type"});
  const Setting pool = section["default_aux_resource_pool"];
  policy.default_pool = pool.text(policy.default_pool);
  if (!policy.pools.contains(policy.default_pool)) pool.fail("resource_pools has no pool of this name");
  const Setting scheduler = section["scheduler"];
  scheduler.allow_keys({"default_priority", "fitting_policy"},
                       {"allow_heterogeneous_fits", "preemption", "type"});
  policy.default_priority = scheduler["default_priority"].integer(policy.default_priority, 1, 99);
  policy.pack = scheduler["fitting_policy"].choice({"best", "worst"}, "worst") == "best";
}

void read_default_storage(const Setting& section, Policy& policy) {
  policy.default_storage = read_storage(section, policy.defaults.mounts);
  const std::string& root = policy.default_storage.root;
  if (root.empty() || root.starts_with('/')) return;
  protocol::Store& best = policy.default_storage_store = policy.own_store_for(root);
  if (best.prefix.empty()) best = store_of_storage(section, root);
}

void read_uploads(const Setting& section, Policy& policy) {
  section.allow_keys({"storage", "quota_per_user"});
  UploadRules& rules = policy.uploads;
  rules.quota_per_user = section["quota_per_user"].not_blank().size(rules.quota_per_user, 0);
  const Setting storage = section["storage"].not_blank();
  if (!storage.present()) return;
  rules.storage = read_uri(storage);
  if (!rules.storage.starts_with('/') && policy.own_store_for(rules.storage).prefix.empty())
    storage.fail("none of the stores covers this; add one with its credentials");
  if (contains(rules.storage, '{')) storage.fail("give one place for all users, with no placeholder");
  Strings taken = policy.allowed_paths;
  taken.insert(taken.end(), {policy.default_storage.root, policy.jobs.output});
  for (const std::string& place : taken) {
    if (!place.empty() && is_within(place, rules.storage))
      storage.fail(fmt::format("this holds {}; give uploads a folder of their own", quote(place)));
  }
}

void read_lifetimes(const Setting& document, Config& config) {
  const Setting shares = document["share_links"];
  shares.allow_keys({"enabled", "max_lifetime", "permanent_for_snapshots"});
  config.shares.max_lifetime = shares["enabled"].not_blank().boolean(true)
                                   ? shares["max_lifetime"].long_time_limit(config.shares.max_lifetime)
                                   : 0s;
  config.shares.may_be_permanent =
      shares["permanent_for_snapshots"].boolean(false) && config.shares.max_lifetime > 0s;
  const Setting token = document["security"]["token"];
  token.allow_keys({"max_lifespan_days"}, {"default_lifespan_days"});
  if (const int days = token["max_lifespan_days"].not_blank().integer(-1, -1, 3650); days >= 0)
    config.max_token_lifetime = std::chrono::days(days);
  const Setting audit = document["audit"];
  audit.allow_keys({"retention"});
  config.audit_retention = audit["retention"].long_time_limit(config.audit_retention);
  const Setting retention = document["retention"];
  retention.allow_keys({"logs", "dead_boards", "jobs"});
  config.log_retention = retention["logs"].long_time_limit(config.log_retention);
  config.dead_board_retention = retention["dead_boards"].long_time_limit(config.dead_board_retention);
  config.job_retention = retention["jobs"].long_time_limit(config.job_retention);
}

}  // namespace

Config read_config(const Setting& document) {
  document.allow_keys({"port",
                       "listen_address",
                       "advertised_host",
                       "shutdown_delay",
                       "retention",
                       "external_url",
                       "threads",
                       "cluster_name",
                       "state_dir",
                       "db",
                       "log",
                       "security",
                       "tensorboard_timeout",
                       "untouched_tab_timeout",
                       "wake_on_request",
                       "task_container_defaults",
                       "resource_manager",
                       "resource_pools",
                       "checkpoint_storage",
                       "stores",
                       "proxy",
                       "oidc",
                       "quotas",
                       "jobs",
                       "uploads",
                       "share_links",
                       "audit"},
                      {"__internal",
                       "additional_resource_managers",
                       "cache",
                       "config_file",
                       "det_cloud",
                       "enable_cors",
                       "feature_switches",
                       "integrations",
                       "launch_error",
                       "logging",
                       "notebook_timeout",
                       "observability",
                       "reserved_ports",
                       "retention_policy",
                       "root",
                       "saml",
                       "scim",
                       "telemetry",
                       "ui_customization",
                       "webhooks"});
  const Setting security = document["security"];
  security.allow_keys(
      {"agent_token", "agent_token_file", "metrics_token", "metrics_token_file", "metrics_networks",
       "initial_user_password", "initial_user_password_file", "allowed_paths", "writable_paths",
       "allowed_images", "tls", "token", "default_task", "unix_accounts", "allow_plain_http"},
      {"authz", "ssh"});
  Config config;
  read_site(document, config);
  read_lifetimes(document, config);
  config.oidc = read_oidc(document["oidc"]);
  config.listen.host = document["listen_address"].not_blank().text(config.listen.host);
  config.listen.port =
      document["port"].integer(config.tls_cert.empty() ? config.listen.port : 8443, 0, 65535);
  config.advertised_host = document["advertised_host"].text();
  config.shutdown_delay = document["shutdown_delay"].duration(config.shutdown_delay);
  config.threads = document["threads"].integer(
      std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, 4), 1, 256);
  config.cluster_name = document["cluster_name"].text();
  config.state_dir = document["state_dir"].file(user_state_directory() / "master");
  config.db = read_database(document["db"]);
  config.log = log::read_options(document["log"]);
  config.agent_token = security.secret("agent_token");
  config.metrics_token = security.secret("metrics_token");
  config.initial_user_password = security.secret("initial_user_password");

  Policy& policy = config.policy;
  policy.tensorboard_timeout = document["tensorboard_timeout"].duration(policy.tensorboard_timeout);
  policy.untouched_tab_timeout = document["untouched_tab_timeout"].duration(policy.untouched_tab_timeout);
  policy.wake_on_request = document["wake_on_request"].boolean(policy.wake_on_request);
  security["default_task"].allow_keys({"user", "group", "uid", "gid"});
  policy.default_account = read_account(security["default_task"].not_blank(), "");
  policy.has_accounts_by_name =
      security["unix_accounts"].not_blank().choice({"by_name", "off"}, "off") == "by_name";
  read_quotas(document["quotas"], policy);
  policy.jobs = read_job_rules(document["jobs"], document["quotas"]);
  policy.defaults = read_defaults(document["task_container_defaults"]);
  policy.stores = read_stores(document["stores"]);
  read_grants(document, policy);
  read_default_storage(document["checkpoint_storage"], policy);
  read_uploads(document["uploads"], policy);
  read_pools(document["resource_pools"], policy);
  read_resource_manager(document["resource_manager"], policy);
  return config;
}

}  // namespace tbhub::master
