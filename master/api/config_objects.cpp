#include "master/api/config_objects.hpp"

#include <nlohmann/json.hpp>

#include "master/model/launch.hpp"

namespace tbhub::master::api {
namespace {

/// Determined reports these for each kind of device.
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

Json stores_object(const std::vector<protocol::Store>& stores) {
  Json list = Json::array();
  for (const protocol::Store& store : stores) {
    const std::string_view identity = store.anonymous ? "none" : "the agent's cloud identity";
    list.push_back({{"prefix", store.prefix},
                    {"endpoint_url", store.endpoint},
                    {"region", store.region},
                    {"credentials", join(store.secrets(), "").empty() ? identity : kHidden}});
  }
  return list;
}

Json defaults_object(const ContainerDefaults& defaults) {
  return {{"image", defaults.image},
          {"force_pull_image", defaults.force_pull},
          {"environment_variables", without_secrets(defaults.environment)},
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

Json effective_config(const Board& board, const Policy& policy) {
  const BoardConfig& config = board.config;
  Json resources{{"slots", 0},
                 {"priority", config.priority},
                 {"resource_pool", config.pool},
                 {"memory", format_size(policy.memory_limit(board))}};
  if (!config.agent_id.empty()) resources["agent"] = config.agent_id;
  return {{"description", board.description()},
          {"idle_timeout", format_duration(policy.idle_timeout(board))},
          {"max_runtime", format_duration(config.max_runtime)},
          {"tensorboard_args", config.tensorboard_args},
          {"bind_mounts", mounts_object(policy.mounts(board))},
          {"environment",
           {{"image", for_all_devices(policy.image(board))},
            {"environment_variables", for_all_devices(without_secrets(policy.environment(board)))},
            {"force_pull_image", config.force_pull || policy.defaults.force_pull}}},
          {"resources", resources}};
}

Json experiment_config_object(const Experiment& experiment) {
  Json config{
      {"name", experiment.name},
      {"description", experiment.description},
      {"labels", experiment.labels},
      {"checkpoint_storage", storage_object(experiment.storage)},
      {"searcher",
       {{"metric", experiment.searcher_metric}, {"smaller_is_better", experiment.smaller_is_better}}}};
  if (!experiment.image.empty()) config["environment"]["image"] = for_all_devices(experiment.image);
  return config;
}

Json master_config_object(const Config& config) {
  const Policy& policy = config.policy;
  Json pools = Json::array();
  for (const auto& [name, pool] : policy.pools) {
    pools.push_back({{"pool_name", name},
                     {"max_aux_containers_per_agent", pool.max_boards_per_agent},
                     {"agent_reconnect_wait", format_duration(pool.agent_reconnect_wait)}});
  }
  const DatabaseConfig& db = config.db;
  return {{"port", config.listen.port},
          {"listen_address", config.listen.host},
          {"external_url", config.external_url},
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
            {"password", kHidden},
            {"ssl_mode", db.ssl_mode}}},
          {"security",
           {{"agent_token", kHidden},
            {"initial_user_password", kHidden},
            {"allowed_paths", policy.allowed_paths},
            {"writable_paths", policy.writable_paths},
            {"allowed_images", policy.allowed_images}}},
          {"stores", stores_object(policy.stores)},
          {"checkpoint_storage", storage_object(policy.default_storage)},
          {"task_container_defaults", defaults_object(policy.defaults)},
          {"resource_pools", pools},
          {"resource_manager",
           {{"default_aux_resource_pool", policy.default_pool},
            {"scheduler",
             {{"default_priority", policy.default_priority},
              {"fitting_policy", policy.pack ? "best" : "worst"}}}}}};
}

}  // namespace tbhub::master::api
