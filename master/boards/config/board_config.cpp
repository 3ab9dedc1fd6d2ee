#include "master/boards/config/board_config.hpp"

#include <nlohmann/json.hpp>

#include <array>

#include "common/base/crypto.hpp"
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

/// A config while its keys are read.
struct Draft : BoardConfig {
  const Policy& policy;
  const Strings& writable_paths;
  Strings& notes;
};

/// One key of a board's config. Its field is in `BoardConfig`.
struct ConfigKey {
  /// Empty for a key at the top.
  std::string_view section;
  std::string_view name;
  /// Is called for an absent key too, and so sets the default.
  void (*read)(const Setting& value, Draft& draft);
  /// Returns the value that takes effect, or null to leave the key out.
  Json (*show)(const Board& board, const Policy& policy);
};

constexpr std::array kConfigKeys{
    ConfigKey{"", "description",
              [](const Setting& value, Draft& draft) { draft.description = read_board_description(value); },
              [](const Board& board, const Policy& /*policy*/) -> Json { return board.description(); }},
    ConfigKey{"", "idle_timeout",
              [](const Setting& value, Draft& draft) {
                if (value.present()) draft.idle_timeout = value.duration({});
              },
              [](const Board& board, const Policy& policy) -> Json {
                return format_duration(policy.idle_timeout(board));
              }},
    ConfigKey{"", "max_runtime",
              [](const Setting& value, Draft& draft) { draft.max_runtime = value.duration({}); },
              [](const Board& board, const Policy& /*policy*/) -> Json {
                return format_duration(board.config.max_runtime);
              }},
    ConfigKey{
        "", "tensorboard_args",
        [](const Setting& value, Draft& draft) { draft.tensorboard_args = read_tensorboard_args(value); },
        [](const Board& board, const Policy& /*policy*/) -> Json { return board.config.tensorboard_args; }},
    ConfigKey{"environment", "image",
              [](const Setting& value, Draft& draft) { draft.image = read_image(value, ""); },
              [](const Board& board, const Policy& policy) -> Json {
                return for_all_devices(policy.image(board));
              }},
    ConfigKey{"environment", "force_pull_image",
              [](const Setting& value, Draft& draft) { draft.force_pull = value.boolean(false); },
              [](const Board& board, const Policy& policy) -> Json {
                return board.config.force_pull || policy.defaults.force_pull;
              }},
    ConfigKey{"environment", "registry_auth",
              [](const Setting& value, Draft& draft) {
                draft.registry_login = read_registry_login(value, draft.image, false);
              },
              [](const Board& board, const Policy& /*policy*/) -> Json {
                return registry_login_object(board.config.registry_login);
              }},
    ConfigKey{"environment", "environment_variables",
              [](const Setting& value, Draft& draft) { draft.environment = read_environment(value); },
              [](const Board& board, const Policy& policy) -> Json {
                return for_all_devices(redacted(policy.environment(board)));
              }},
    ConfigKey{"resources", "resource_pool",
              [](const Setting& value, Draft& draft) { draft.pool = value.text(); },
              [](const Board& board, const Policy& /*policy*/) -> Json { return board.config.pool; }},
    ConfigKey{"resources", "priority",
              [](const Setting& value, Draft& draft) {
                draft.priority = value.integer(draft.policy.default_priority, 1, 99);
              },
              [](const Board& board, const Policy& /*policy*/) -> Json { return board.config.priority; }},
    ConfigKey{"resources", "memory",
              [](const Setting& value, Draft& draft) { draft.memory_bytes = value.size(0, kLeastMemory); },
              [](const Board& board, const Policy& policy) -> Json {
                return format_size(policy.memory_limit(board));
              }},
    ConfigKey{"resources", "agent", [](const Setting& value, Draft& draft) { draft.agent_id = value.text(); },
              [](const Board& board, const Policy& /*policy*/) -> Json {
                return board.config.agent_id.empty() ? Json() : Json(board.config.agent_id);
              }},
    ConfigKey{"resources", "slots",
              [](const Setting& value, Draft& /*draft*/) {
                if (value.integer(0, 0, 1000000) > 0) value.ignore();
              },
              [](const Board& /*board*/, const Policy& /*policy*/) -> Json { return 0; }},
    ConfigKey{
        "", "bind_mounts",
        [](const Setting& value, Draft& draft) {
          draft.mounts = read_board_mounts(value, draft.writable_paths, draft.notes);
        },
        [](const Board& board, const Policy& policy) -> Json { return mounts_object(policy.mounts(board)); }},
};

/// Returns the keys of a section. Those at the top include the sections' own names.
std::vector<std::string_view> keys_in(std::string_view section) {
  std::vector<std::string_view> names;
  for (const ConfigKey& key : kConfigKeys) {
    if (key.section == section) {
      names.push_back(key.name);
    } else if (section.empty() && !contains(names, key.section)) {
      names.push_back(key.section);
    }
  }
  return names;
}

}  // namespace

std::string read_board_name(const Setting& setting) {
  std::string name(trim(read_display_name(setting)));
  if (name.empty()) setting.fail("a board's name cannot be empty");
  if (printable(name) != name)
    setting.fail(fmt::format("{} has a control character; remove it", quote(name)));
  if (name.starts_with('-'))
    setting.fail(fmt::format("commands would take {} for a flag; begin it with a letter", quote(name)));
  if (name.find_first_not_of("0123456789") == std::string::npos || looks_like_uuid(name))
    setting.fail(fmt::format("commands would take {} for an ID; put a word in front of it", quote(name)));
  return name;
}

std::string read_board_description(const Setting& setting) {
  std::string description = setting.text();
  if (description.size() > kMaxDescriptionBytes)
    setting.fail(fmt::format("keep it under {} bytes", kMaxDescriptionBytes));
  return description;
}

BoardConfig read_board_config(const Setting& config, const Policy& policy, const Strings& writable_paths,
                              Strings& notes) {
  // The second lists hold Determined's keys that have no effect here.
  config.allow_keys(keys_in(""), {"debug", "entrypoint", "notebook_idle_type", "pbs", "slurm", "work_dir"});
  config["environment"].allow_keys(
      keys_in("environment"), {"add_capabilities", "drop_capabilities", "pod_spec", "ports", "proxy_ports"});
  config["resources"].allow_keys(keys_in("resources"), {"devices", "is_single_node", "max_slots",
                                                        "native_parallel", "shm_size", "weight"});

  Draft draft{{}, policy, writable_paths, notes};
  for (const ConfigKey& key : kConfigKeys)
    key.read(key.section.empty() ? config[key.name] : config[key.section][key.name], draft);
  if (!config.ignored().empty())
    notes.push_back("these keys have no effect in tbhub: " + join(config.ignored(), ", "));
  return static_cast<BoardConfig&&>(draft);
}

Json effective_config(const Board& board, const Policy& policy) {
  Json config;
  for (const ConfigKey& key : kConfigKeys) {
    Json value = key.show(board, policy);
    if (!value.is_null()) (key.section.empty() ? config : config[key.section])[key.name] = std::move(value);
  }
  return config;
}

}  // namespace tbhub::master
