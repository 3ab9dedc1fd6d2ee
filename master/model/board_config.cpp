#include <array>

#include "common/base/error.hpp"
#include "master/model/launch.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxDescriptionBytes = 1000;
constexpr std::size_t kMaxArgumentBytes = 8192;
constexpr std::size_t kMaxImageBytes = 400;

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

}  // namespace

std::string read_image(const Setting& image, std::string_view fallback) {
  if (image.is_map()) {
    image.allow_keys({"cpu", "cuda", "rocm", "gpu"});
    return read_image(image["cpu"], fallback);
  }
  std::string name = image.text(fallback);
  if (name.size() > kMaxImageBytes || name.find("..") != std::string::npos ||
      lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-/:@") != std::string::npos) {
    image.fail(fmt::format("{} is not an image name such as example.org/team/image:tag", quote(name)));
  }
  return name;
}

BoardConfig read_board_config(const Setting& config, const Policy& policy) {
  config.allow_keys({"description", "idle_timeout", "tensorboard_args", "environment", "resources"});
  const Setting environment = config["environment"];
  environment.allow_keys({"image", "force_pull_image"});
  const Setting resources = config["resources"];
  resources.allow_keys({"resource_pool", "priority", "memory", "agent", "slots"});

  BoardConfig result{.description = config["description"].text(),
                     .tensorboard_args = read_tensorboard_args(config["tensorboard_args"]),
                     .image = read_image(environment["image"], ""),
                     .force_pull = environment["force_pull_image"].boolean(false),
                     .memory_bytes = resources["memory"].size(0, kLeastMemory),
                     .agent_id = resources["agent"].text(),
                     .pool = resources["resource_pool"].text(),
                     .priority = resources["priority"].integer(policy.default_priority, 1, 99)};
  if (config["idle_timeout"].present()) result.idle_timeout = config["idle_timeout"].duration({});
  if (result.description.size() > kMaxDescriptionBytes) {
    config["description"].fail(fmt::format("keep it under {} bytes", kMaxDescriptionBytes));
  }
  return result;
}

}  // namespace tbhub::master
