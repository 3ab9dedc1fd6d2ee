#include "agent/drivers/docker/container_settings.hpp"

#include <sys/resource.h>

#include <nlohmann/json.hpp>

namespace tbhub::agent {
namespace {

constexpr std::int64_t kCpuPeriodMicros = 100000;
constexpr rlim_t kMaxOpenFiles = 524288;

Json bind_of(const protocol::Mount& mount) {
  // Mounts below a read-only one would stay writable.
  return {{"Type", "bind"},
          {"Source", mount.host_path},
          {"Target", mount.container_path},
          {"ReadOnly", mount.read_only},
          {"BindOptions", {{"NonRecursive", !mount.trusted}}}};
}

Json host_config(const protocol::AllocationSpec& spec) {
  // TensorBoard's Python loader keeps every event file open. Docker may not be allowed more than the agent
  // is.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t open_files = std::min(files.rlim_max, kMaxOpenFiles);
  Json mounts = Json::array();
  for (const protocol::Mount& mount : spec.mounts) mounts.push_back(bind_of(mount));
  return {{"NetworkMode", "none"},
          {"ReadonlyRootfs", true},
          {"CapDrop", Strings{"ALL"}},
          // Under SELinux, a labelled container could reach neither the agent's sockets nor users' folders,
          // and relabelling those would break them for their other users.
          {"SecurityOpt", Strings{"no-new-privileges", "label=disable"}},
          {"Memory", spec.memory_bytes},
          {"MemorySwap", spec.memory_bytes},
          // Unlike NanoCpus, a quota may be more than this machine has.
          {"CpuPeriod", kCpuPeriodMicros},
          {"CpuQuota", std::llround(spec.cpus * kCpuPeriodMicros)},
          {"PidsLimit", spec.max_processes},
          {"Ulimits", Json::array({{{"Name", "nofile"}, {"Soft", open_files}, {"Hard", open_files}}})},
          {"Tmpfs", {{"/tmp", "rw,nosuid,nodev,mode=1777,size=512m"}}},
          {"Mounts", mounts},
          {"LogConfig", {{"Type", "json-file"}, {"Config", {{"max-size", "10m"}, {"max-file", "2"}}}}}};
}

void add_command(Json& body, const Container& container, const Json& image) {
  const protocol::RankSpec& rank = *container.rank;
  const bool image_names_folder = image.is_object() && !image.value("WorkingDir", "").empty();
  if (!rank.work_dir.empty() || !image_names_folder)
    body["WorkingDir"] = rank.work_dir.empty() ? "/tmp" : rank.work_dir;
  if (!rank.command.empty()) body["Entrypoint"] = rank.command;
  if (!rank.arguments.empty()) body["Cmd"] = rank.arguments;
  body["User"] = fmt::format("{}:{}", container.user.uid, container.user.gid);
  Strings defaults = image.is_object() && image.contains("Env") && image["Env"].is_array()
                         ? image["Env"].get<Strings>()
                         : Strings();
  defaults.emplace_back("HOME=/tmp");
  // `void` keeps GPUs out even where NVIDIA's runtime is Docker's default.
  body["Env"] = rank_environment(
      container, defaults, {"NVIDIA_VISIBLE_DEVICES=" + (rank.gpus.empty() ? "void" : join(rank.gpus, ","))});
}

void add_resources(Json& host, const Container& container) {
  // Without an init, a command that has no handler would ignore SIGTERM.
  host["Init"] = true;
  // Both of these count towards the rank's memory.
  host["Tmpfs"]["/tmp"] = fmt::format("rw,exec,nosuid,nodev,mode=1777,size={}", container.spec.memory_bytes);
  host["ShmSize"] = container.spec.memory_bytes;
  host["IpcMode"] = "private";
  for (const gid_t group : container.user.groups) host["GroupAdd"].push_back(std::to_string(group));
  if (!container.rank->gpus.empty())
    host["DeviceRequests"].push_back(
        {{"DeviceIDs", container.rank->gpus}, {"Capabilities", Json::array({Strings{"gpu"}})}});
}

void add_network(Json& body, const Container& container, const JobNetworks::Membership& membership) {
  const std::vector<protocol::Peer>& peers = container.rank->peers;
  body["HostConfig"].update({{"NetworkMode", membership.network}, {"ExtraHosts", membership.hosts}});
  if (peers.size() > 1)
    body["NetworkingConfig"]["EndpointsConfig"][membership.network]["Aliases"] =
        Json::array({body["Hostname"]});
  if (std::ranges::all_of(peers, [](const protocol::Peer& peer) { return peer.host.empty(); })) return;
  const std::string port = std::to_string(peers.at(static_cast<std::size_t>(container.rank->rank)).port);
  body["ExposedPorts"][port + "/tcp"] = Json::object();
  body["HostConfig"]["PortBindings"][port + "/tcp"].push_back({{"HostIp", "0.0.0.0"}, {"HostPort", port}});
}

}  // namespace

Json common_settings(const protocol::AllocationSpec& spec, Json labels) {
  labels.update({{"tbhub.task", spec.task_id}, {"tbhub.allocation", spec.id}});
  return {{"Image", spec.image},
          {"Healthcheck", {{"Test", Strings{"NONE"}}}},
          {"Labels", labels},
          {"HostConfig", host_config(spec)}};
}

void add_board_settings(Json& body, const protocol::AllocationSpec& spec, const BoardFolder& folder,
                        uid_t user) {
  body["HostConfig"]["Mounts"].push_back(bind_of({folder.control(), std::string(kControlMount)}));
  body["HostConfig"]["Mounts"].push_back(bind_of({folder.logs(), std::string(kLogsMount)}));
  body.update({{"User", fmt::format("{0}:{0}", user)},
               {"Entrypoint", Strings{"python3"}},
               {"Cmd", launcher_arguments()},
               {"WorkingDir", "/tmp"},
               {"Env", container_environment(spec)}});
}

void add_rank_settings(Json& body, const Container& container, const Json& image,
                       const JobNetworks::Membership& membership) {
  body["Hostname"] = rank_host_name(container.spec.task_id, container.rank->rank);
  add_command(body, container, image);
  add_resources(body["HostConfig"], container);
  add_network(body, container, membership);
}

}  // namespace tbhub::agent
