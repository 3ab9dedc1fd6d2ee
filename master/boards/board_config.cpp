#include "master/boards/board_config.hpp"

#include <nlohmann/json.hpp>

#include <array>

#include "common/base/paths.hpp"
#include "master/config/effective.hpp"
#include "master/config/values.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxDescriptionBytes = 1000;
constexpr std::size_t kMaxArgumentBytes = 8192;

/// The flags that would change what TensorBoard reads or where it listens, or keep it from serving.
constexpr std::array<std::string_view, 16> kReservedFlags{"logdir",
                                                          "logdir_spec",
                                                          "host",
                                                          "bind_all",
                                                          "port",
                                                          "reuse_port",
                                                          "path_prefix",
                                                          "db",
                                                          "db_import",
                                                          "inspect",
                                                          "event_file",
                                                          "grpc_data_provider",
                                                          "grpc_creds_type",
                                                          "extra_data_server_flags",
                                                          "flagfile",
                                                          "version_tb"};

Strings read_tensorboard_args(const Setting& list) {
  Strings arguments = list.texts();
  if (join(arguments, " ").size() > kMaxArgumentBytes) {
    list.fail(fmt::format("the arguments are over {} bytes long", kMaxArgumentBytes));
  }
  if (!arguments.empty() && !arguments.front().starts_with('-')) {
    list.fail(fmt::format("{} is not a flag; write flags as --name=value", quote(arguments.front())));
  }
  for (const std::string& argument : arguments) {
    const std::size_t start = argument.find_first_not_of('-');
    if (start == 0 || start == std::string::npos) continue;
    const std::string name = argument.substr(start, argument.find_first_of("= ") - start);
    if (name.starts_with("help")) list.fail("a board cannot print help; run `tensorboard --help` yourself");
    // TensorBoard takes any beginning of a flag's name for the flag.
    const auto* flag =
        std::ranges::find_if(kReservedFlags, [&](std::string_view f) { return f.starts_with(name); });
    if (flag != kReservedFlags.end()) {
      list.fail(
          fmt::format("{} would set --{}, but tbhub decides TensorBoard's logdir and address; remove it, "
                      "and name log folders as sources",
                      quote(argument), *flag));
    }
  }
  return arguments;
}

/// Determined's mounts are writable unless they say otherwise, and a board seldom needs that.
std::vector<protocol::Mount> read_board_mounts(const Setting& list, Strings writable_paths, Strings& notes) {
  for (std::string& path : writable_paths) path = normal_path(path);
  std::vector<protocol::Mount> mounts = read_mounts(list);
  const std::vector<Setting> items = list.items();
  for (std::size_t i = 0; i < mounts.size(); ++i) {
    if (items[i]["read_only"].present() || is_within_any(mounts[i].host_path, writable_paths)) continue;
    mounts[i].read_only = true;
    notes.push_back(fmt::format("{} is mounted read-only, as it is not in security.writable_paths",
                                quote(mounts[i].host_path)));
  }
  return mounts;
}

}  // namespace

BoardConfig read_board_config(const Setting& config, const Policy& policy, const Strings& writable_paths,
                              Strings& notes) {
  config.allow_keys({"description", "idle_timeout", "max_runtime", "tensorboard_args", "environment",
                     "resources", "bind_mounts"},
                    {"debug", "entrypoint", "notebook_idle_type", "pbs", "slurm", "work_dir"});
  const Setting environment = config["environment"];
  environment.allow_keys(
      {"image", "force_pull_image", "environment_variables"},
      {"add_capabilities", "drop_capabilities", "pod_spec", "ports", "proxy_ports", "registry_auth"});
  const Setting resources = config["resources"];
  resources.allow_keys({"resource_pool", "priority", "memory", "agent", "slots"},
                       {"devices", "is_single_node", "max_slots", "native_parallel", "shm_size", "weight"});
  if (resources["slots"].integer(0, 0, 1000000) > 0) resources["slots"].ignore();

  BoardConfig result{.description = config["description"].text(),
                     .max_runtime = config["max_runtime"].duration({}),
                     .tensorboard_args = read_tensorboard_args(config["tensorboard_args"]),
                     .image = read_image(environment["image"], ""),
                     .force_pull = environment["force_pull_image"].boolean(false),
                     .memory_bytes = resources["memory"].size(0, kLeastMemory),
                     .agent_id = resources["agent"].text(),
                     .environment = read_environment(environment["environment_variables"]),
                     .mounts = read_board_mounts(config["bind_mounts"], writable_paths, notes),
                     .pool = resources["resource_pool"].text(),
                     .priority = resources["priority"].integer(policy.default_priority, 1, 99)};
  if (config["idle_timeout"].present()) result.idle_timeout = config["idle_timeout"].duration({});
  if (result.description.size() > kMaxDescriptionBytes) {
    config["description"].fail(fmt::format("keep it under {} bytes", kMaxDescriptionBytes));
  }
  if (!config.ignored().empty())
    notes.push_back("these keys have no effect in tbhub: " + join(config.ignored(), ", "));
  return result;
}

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

}  // namespace tbhub::master
