#include "agent/drivers/docker/driver.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "agent/board/launcher/channel.hpp"
#include "agent/sync/paths/rules.hpp"
#include "common/base/log.hpp"
#include "common/base/pause.hpp"

namespace tbhub::agent {
namespace {

constexpr std::int64_t kCpuPeriodMicros = 100000;
constexpr rlim_t kMaxOpenFiles = 524288;
constexpr Duration kLongestLogRetry = 2s;
constexpr Duration kLongestStreamLag = 10s;

std::string container_name(const std::string& allocation_id) { return "tbhub-" + allocation_id; }

Json bind_of(const protocol::Mount& mount) {
  // Mounts below a read-only one would stay writable.
  return {{"Type", "bind"},
          {"Source", mount.host_path},
          {"Target", mount.container_path},
          {"ReadOnly", mount.read_only},
          {"BindOptions", {{"NonRecursive", !mount.trusted}}}};
}

/// The file that a path with no links in it names. Throws if it has come to have one.
std::pair<dev_t, ino_t> inode_of(const std::string& real_path) {
  const Fd file = open_file(real_path, O_PATH);
  if (real_path_of(file) != real_path)
    throw Error(Code::PermissionDenied, "{} changed while it was being mounted", quote(real_path));
  const struct stat status = status_of(file);
  return {status.st_dev, status.st_ino};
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
          {"SecurityOpt", Strings{"no-new-privileges"}},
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

}  // namespace

std::string DockerDriver::path_of(const std::string& id) { return "/containers/" + container_name(id); }

Json DockerDriver::labels() const {
  return {{"tbhub.cluster", owner_.cluster_id()}, {"tbhub.agent", owner_.agent_id}};
}

Json DockerDriver::container_for(const protocol::AllocationSpec& spec) const {
  Json all_labels = labels();
  all_labels.update({{"tbhub.task", spec.task_id}, {"tbhub.allocation", spec.id}});
  return {{"Image", spec.image},
          {"User", fmt::format("{0}:{0}", board_id_)},
          {"Healthcheck", {{"Test", Strings{"NONE"}}}},
          {"Labels", all_labels},
          {"HostConfig", host_config(spec)}};
}

void DockerDriver::prepare(const protocol::AllocationSpec& spec, const Progress& progress,
                            const std::stop_token& stop) {
  await_daemon(progress, spec.start_timeout_ms * 1ms, stop);
  const bool present = !docker_.find("/images/" + spec.image + "/json").is_null();
  const bool is_default = spec.image == protocol::kDefaultImage;
  if (present && (is_default || !spec.force_pull)) return;
  if (is_default) {
    throw Error(Code::NotFound, "agent {} lacks the image {}; run deploy/build-image there", owner_.agent_id,
                spec.image);
  }
  progress("Pulling " + spec.image);
  try {
    docker_.pull(spec.image, progress, spec.pull_timeout_ms * 1ms, stop);
  } catch (const Error& error) {
    throw Error(Code::NotFound,
                "cannot pull {}: {}; check its name, or build it on agent {} with deploy/build-image",
                spec.image, error.what(), owner_.agent_id);
  }
}

void DockerDriver::start(const protocol::AllocationSpec& spec) {
  const AllocationFolder folder{owner_.allocations / spec.id};
  Json container = container_for(spec);
  container["HostConfig"]["Mounts"].push_back(bind_of({folder.control(), std::string(kControlMount)}));
  container["HostConfig"]["Mounts"].push_back(bind_of({folder.logs(), std::string(kLogsMount)}));
  container.update({{"Entrypoint", Strings{"python3", fmt::format("{}/{}", kControlMount, kLauncherName)}},
                    {"Cmd", Json::array({kControlMount, kLogsMount})},
                    {"WorkingDir", "/tmp"},
                    {"Env", container_environment(spec)}});
  try {
    run(spec, container, [] {});
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("executable file not found") == std::string_view::npos) throw;
    throw Error(Code::FailedPrecondition,
                "the image {} has no python3, and so no TensorBoard; deploy/build-image adds both",
                spec.image);
  }
}

void DockerDriver::run(const protocol::AllocationSpec& spec, const Json& container,
                        const std::function<void()>& before_start) {
  FileIdentities judged;
  judged.reserve(spec.mounts.size());
  for (const protocol::Mount& mount : spec.mounts) judged.push_back(inode_of(mount.host_path));
  try {
    create(spec.id, container);
    before_start();
    docker_.post(path_of(spec.id) + "/start", nullptr);
    require_mounted(spec, judged);
  } catch (const Error& error) {
    throw Error(error.code(), "Docker could not start it: {}", error.what());
  }
}

std::optional<Ending> DockerDriver::follow(const std::string& id, Time since, const Output& output,
                                            const std::stop_token& stop) {
  const std::string name = container_name(id);
  LogPosition position{since, since};
  std::optional<Ending> ending;
  for (Duration retry = 10ms; !ending; retry = std::min<Duration>(2 * retry, kLongestLogRetry)) {
    try {
      docker_.follow_logs(name, position, output, stop);
    } catch (const Error& error) {
      log::debug("following {}: {}", name, error.what());
    }
    try {
      if (!stop.stop_requested()) ending = ending_of(id);
    } catch (const Error& error) {
      log::warning("cannot watch {}: {}", name, error.what());
    }
    if (!ending && !pause(stop, retry)) return std::nullopt;
  }
  // A container without an exit code is gone, and its log with it.
  if (ending->code) read_last_lines(name, position, output, stop);
  return stop.stop_requested() ? std::nullopt : ending;
}

/// Docker 20.10 may end a log's stream before a container's last lines.
void DockerDriver::read_last_lines(const std::string& name, LogPosition position, const Output& output,
                                    const std::stop_token& stop) const {
  // Neither stream lags this far behind the other, so a silent one need not have the whole log sent again.
  const Time earliest = std::max(position.out, position.err) - kLongestStreamLag;
  position = {std::max(position.out, earliest), std::max(position.err, earliest)};
  do {
    try {
      return docker_.follow_logs(name, position, output, stop);
    } catch (const Error& error) {
      if (error.code() != Code::Unavailable)
        return log::warning("the log of {} may lack its last lines: {}", name, error.what());
    }
  } while (pause(stop, kLongestLogRetry));
}

void DockerDriver::remove(const std::string& id) {
  const Json container = docker_.find(path_of(id) + "/json");
  if (container.is_null()) return;
  const Json& its_labels = container.at("Config").at("Labels");
  if (!its_labels.is_object() || its_labels.value("tbhub.agent", "") != owner_.agent_id) return;
  docker_.remove("/containers/" + container.at("Id").get<std::string>() + "?force=1&v=1");
}

bool DockerDriver::is_outdated(const std::string& id) {
  const Json container = docker_.get(path_of(id) + "/json");
  const Json image =
      docker_.find("/images/" + container.at("Config").at("Image").get<std::string>() + "/json");
  return image.is_null() || image.at("Id") != container.at("Image");
}

protocol::Usage DockerDriver::usage(const std::string& id) {
  const Json stats = docker_.get(path_of(id) + "/stats?stream=false&one-shot=true");
  const auto number = [&stats](const char* path) {
    return stats.value(Json::json_pointer(path), std::int64_t{0});
  };
  // As `docker stats` does, under either version of cgroups: without the cache that the kernel can take back.
  const std::int64_t cache = std::max(number("/memory_stats/stats/inactive_file"),
                                      number("/memory_stats/stats/total_inactive_file"));
  protocol::Usage usage{number("/memory_stats/usage") - cache,
                        number("/cpu_stats/cpu_usage/total_usage") / 1000};
  for (const Json& entry :
       stats.value(Json::json_pointer("/blkio_stats/io_service_bytes_recursive"), Json())) {
    const std::string operation = lower(entry.value("op", ""));
    if (operation == "read") usage.read_bytes += entry.value("value", std::int64_t{0});
    if (operation == "write") usage.written_bytes += entry.value("value", std::int64_t{0});
  }
  for (const Json& network : stats.value("networks", Json())) {
    usage.received_bytes += network.value("rx_bytes", std::int64_t{0});
    usage.sent_bytes += network.value("tx_bytes", std::int64_t{0});
  }
  return usage;
}

Strings DockerDriver::list() {
  Strings ids;
  for (const Json& container : docker_.labelled("/containers/json?all=1&", labels()))
    ids.push_back(container.at("Labels").value("tbhub.allocation", ""));
  return ids;
}

/// A restart of Docker may well outlast all of a board's tries.
void DockerDriver::await_daemon(const Progress& progress, Duration limit,
                                 const std::stop_token& stop) const {
  const Time deadline = now() + limit;
  for (bool first = true;; first = false) {
    try {
      docker_.ping();
      return;
    } catch (const Error& error) {
      if (first) progress(fmt::format("Waiting for Docker on agent {}: {}", owner_.agent_id, error.what()));
      if (now() >= deadline || !pause(stop, 250ms))
        throw Error(Code::Unavailable, "Docker is not running on agent {}; start it", owner_.agent_id);
    }
  }
}

/// Docker mounts by name, and a user could have put a link there since the path was judged. Only root
/// can see what the container got; any other agent looks at the name again.
void DockerDriver::require_mounted(const protocol::AllocationSpec& spec,
                                    const FileIdentities& judged) const {
  if (spec.mounts.empty()) return;
  const int pid = docker_.get(path_of(spec.id) + "/json").at("State").at("Pid");
  for (std::size_t i = 0; i < judged.size(); ++i) {
    const protocol::Mount& mount = spec.mounts[i];
    struct stat inside{};
    const bool seen = stat(fmt::format("/proc/{}/root{}", pid, mount.container_path).c_str(), &inside) == 0;
    if ((seen ? std::pair(inside.st_dev, inside.st_ino) : inode_of(mount.host_path)) != judged[i]) {
      throw Error(Code::PermissionDenied, "{} changed while it was being mounted", quote(mount.host_path));
    }
  }
}

void DockerDriver::create(const std::string& id, const Json& container) {
  // A killed agent's request may still be making a container of this name.
  for (int tries_left = 50;; --tries_left) {
    try {
      docker_.post("/containers/create?name=" + container_name(id), container);
      return;
    } catch (const Error& error) {
      if (error.code() != Code::AlreadyExists || tries_left == 0) throw;
    }
    remove(id);
    std::this_thread::sleep_for(100ms);
  }
}

std::optional<Ending> DockerDriver::ending_of(const std::string& id) const {
  const Json container = docker_.find(path_of(id) + "/json");
  if (container.is_null()) return Ending{};
  const Json& state = container.at("State");
  if (state.at("Running")) return std::nullopt;
  if (state.at("Status") == "created") return Ending{};
  return Ending{state.at("ExitCode").get<int>(), state.at("OOMKilled")};
}

std::unique_ptr<Driver> make_docker_runtime(RuntimeOwner owner, const std::string& socket) {
  try {
    return std::make_unique<DockerDriver>(std::move(owner), socket);
  } catch (const Error& error) {
    throw Error(
        Code::FailedPrecondition,
        "cannot use Docker ({}); start it and let user ID {} use its socket, or choose the process runtime",
        error.what(), geteuid());
  }
}

}  // namespace tbhub::agent
