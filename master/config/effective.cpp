#include "master/config/effective.hpp"

#include <nlohmann/json.hpp>

#include "master/config/values.hpp"

namespace tbhub::master {
namespace {

void add_limit(Json& object, const Limits& limits, const std::string& entry) {
  if (limits.contains(entry)) object["workspaces"] = limits.at(entry);
}

Json limited_object(const Strings& entries, const char* key, const Limits& limits) {
  Json list = Json::array();
  for (const std::string& entry : entries)
    add_limit(list.emplace_back(limits.contains(entry) ? Json{{key, entry}} : Json(entry)), limits, entry);
  return list;
}

Json quotas_object(const Policy& policy) {
  Json object = Json::object();
  for (const auto& [holder, quota] :
       {std::pair("user", policy.user_quota), {"workspace", policy.workspace_quota}}) {
    if (quota.boards) object[fmt::format("boards_per_{}", holder)] = *quota.boards;
    if (quota.memory) object[fmt::format("memory_per_{}", holder)] = format_size(*quota.memory);
  }
  for (const auto& [holder, quota] :
       {std::pair("user", policy.jobs.user_quota), {"workspace", policy.jobs.workspace_quota}}) {
    if (quota.jobs) object[fmt::format("jobs_per_{}", holder)] = *quota.jobs;
    if (quota.gpus) object[fmt::format("gpus_per_{}", holder)] = *quota.gpus;
  }
  return object;
}

Json stores_object(const std::vector<protocol::Store>& stores, const Limits& limits) {
  Json list = Json::array();
  for (const protocol::Store& store : stores) {
    const std::string_view identity = store.anonymous ? "none" : "the agent's cloud identity";
    list.push_back({{"prefix", store.prefix},
                    {"endpoint_url", store.endpoint},
                    {"region", store.region},
                    {"server_side_encryption", store.encryption},
                    {"credentials", join(store.secrets(), "").empty() ? identity : kRedacted}});
    add_limit(list.back(), limits, store.prefix);
  }
  return list;
}

Json jobs_object(const JobRules& rules) {
  Json accounts = Json::array();
  for (const ServiceAccount& account : rules.service_accounts) {
    accounts.push_back({{"name", account.name},
                        {"users", account.users},
                        {"workspaces", account.workspaces},
                        {"stores", stores_object(account.stores, {})}});
  }
  return {{"enabled", rules.enabled},
          {"output", rules.output},
          {"max_runtime", format_duration(rules.max_runtime)},
          {"service_accounts", accounts}};
}

Json defaults_object(const ContainerDefaults& defaults) {
  return {{"image", defaults.image},
          {"force_pull_image", defaults.force_pull},
          {"registry_auth", registry_login_object(defaults.registry_login)},
          {"environment_variables", redacted(defaults.environment)},
          {"bind_mounts", mounts_object(defaults.mounts)},
          {"memory", format_size(defaults.memory)},
          {"max_memory", format_size(defaults.max_memory)},
          {"memory_reservation", format_size(defaults.memory_reservation)},
          {"cpus", defaults.cpus},
          {"max_processes", defaults.max_processes},
          {"pull_timeout", format_duration(defaults.pull_timeout)},
          {"start_timeout", format_duration(defaults.start_timeout)}};
}

}  // namespace

Json for_all_devices(const Json& value) { return {{"cpu", value}, {"cuda", value}, {"rocm", value}}; }

Json mounts_object(const std::vector<protocol::Mount>& mounts) {
  Json list = Json::array();
  for (const protocol::Mount& mount : mounts) {
    list.push_back({{"host_path", mount.host_path},
                    {"container_path", mount.container_path},
                    {"read_only", mount.read_only}});
  }
  return list;
}

Json storage_object(const Storage& storage) {
  if (storage.type.empty()) return nullptr;
  if (const std::optional<protocol::ObjectUri> uri = protocol::split_uri(storage.root)) {
    if (storage.type == "azure")
      return {{"type", storage.type}, {"container", join_path(uri->bucket, uri->key)}};
    return {{"type", storage.type},
            {"bucket", uri->bucket},
            {"prefix", uri->key.empty() ? Json() : Json(uri->key)}};
  }
  if (storage.type == "directory") return {{"type", storage.type}, {"container_path", storage.path}};
  const std::string inner = Path(storage.root).lexically_relative(storage.path);
  return {{"type", storage.type},
          {"host_path", storage.path},
          {"storage_path", inner == "." ? Json() : Json(inner)}};
}

Json master_config_object(const Config& config, const Policy& policy) {
  Json pools = Json::array();
  for (const auto& [name, pool] : policy.pools) {
    pools.push_back({{"pool_name", name},
                     {"max_aux_containers_per_agent", pool.max_boards_per_agent},
                     {"agent_reconnect_wait", format_duration(pool.agent_reconnect_wait)}});
    add_limit(pools.back(), policy.pool_limits, name);
  }
  const DatabaseConfig& db = config.db;
  return {
      {"port", config.listen.port},
      {"listen_address", config.listen.host},
      {"external_url", config.site.external_url},
      {"threads", config.threads},
      {"cluster_name", config.cluster_name},
      {"state_dir", config.state_dir.string()},
      {"tensorboard_timeout", policy.tensorboard_timeout / 1s},
      {"untouched_tab_timeout", format_duration(policy.untouched_tab_timeout)},
      {"wake_on_request", policy.wake_on_request},
      {"db",
       {{"host", db.host},
        {"port", db.port},
        {"name", db.name},
        {"user", db.user},
        {"password", kRedacted},
        {"ssl_mode", db.ssl_mode}}},
      {"security",
       {{"agent_token", kRedacted},
        {"initial_user_password", kRedacted},
        {"tls", {{"cert", config.tls_cert.string()}, {"key", config.tls_key.string()}}},
        {"allowed_paths", limited_object(policy.allowed_paths, "path", policy.path_limits)},
        {"writable_paths", policy.writable_paths},
        {"unix_accounts", policy.has_accounts_by_name ? "by_name" : "off"},
        {"allowed_images", limited_object(policy.allowed_images, "image", policy.image_limits)}}},
      {"proxy",
       {{"board_domain", config.site.board_domain}, {"frame_ancestors", config.site.frame_ancestors}}},
      {"oidc",
       {{"enabled", !config.oidc.issuer.empty()},
        {"idp_sso_url", config.oidc.issuer},
        {"client_id", config.oidc.client_id}}},
      {"quotas", quotas_object(policy)},
      {"share_links",
       {{"enabled", config.shares.max_lifetime > 0s},
        {"permanent_for_snapshots", config.shares.may_be_permanent},
        {"max_lifetime", format_duration(config.shares.max_lifetime)}}},
      {"audit", {{"retention", format_duration(config.audit_retention)}}},
      {"retention",
       {{"logs", format_duration(config.log_retention)},
        {"dead_boards", format_duration(config.dead_board_retention)},
        {"jobs", format_duration(config.job_retention)}}},
      {"advertised_host", config.advertised_host},
      {"shutdown_delay", format_duration(config.shutdown_delay)},
      {"stores", stores_object(policy.stores, policy.store_limits)},
      {"jobs", jobs_object(policy.jobs)},
      {"uploads",
       {{"storage", policy.uploads.storage}, {"quota_per_user", format_size(policy.uploads.quota_per_user)}}},
      {"checkpoint_storage", storage_object(policy.default_storage)},
      {"task_container_defaults", defaults_object(policy.defaults)},
      {"resource_pools", pools},
      {"resource_manager",
       {{"default_aux_resource_pool", policy.default_pool},
        {"scheduler",
         {{"default_priority", policy.default_priority},
          {"fitting_policy", policy.pack ? "best" : "worst"}}}}}};
}

}  // namespace tbhub::master
