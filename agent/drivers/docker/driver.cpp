#include "agent/drivers/docker/driver.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "agent/drivers/docker/container_settings.hpp"
#include "agent/drivers/docker/logins.hpp"
#include "agent/drivers/docker/output.hpp"
#include "agent/drivers/host/board_user.hpp"
#include "agent/sync/paths/rules.hpp"
#include "common/base/pause.hpp"

namespace tbhub::agent {
namespace {

using Inodes = std::vector<std::pair<dev_t, ino_t>>;

std::string container_name(const std::string& allocation_id) { return "tbhub-" + allocation_id; }
std::string container_path(const std::string& allocation_id) {
  return "/containers/" + container_name(allocation_id);
}

/// Identifies the file at a path that had no symbolic links in it. Throws if the path has one now.
std::pair<dev_t, ino_t> inode_of(const std::string& real_path) {
  const Fd file = open_file(real_path, O_PATH);
  if (real_path_of(file) != real_path)
    throw Error(Code::PermissionDenied, "{} changed while it was being mounted", quote(real_path));
  const struct stat status = status_of(file);
  return {status.st_dev, status.st_ino};
}

/// Docker tells of a missing program or a full disk only in words.
bool mentions(const Error& error, std::string_view words) {
  return lower(error.what()).find(words) != std::string::npos;
}

Code code_unless_disk_is_full(const Error& error, Code code) {
  return mentions(error, "no space left on device") ? Code::Unavailable : code;
}

Error start_error(const Error& error) {
  return {code_unless_disk_is_full(error, error.code()), "Docker could not start it: {}", error.what()};
}

protocol::RegistryLogin login_for(const protocol::AllocationSpec& spec,
                                  const Driver::Progress& progress) try {
  if (!spec.registry_login.registry.empty()) return spec.registry_login;
  return saved_registry_login(protocol::registry_of_image(spec.image));
} catch (const std::exception& error) {
  progress(fmt::format("Pulling without a login, as the agent cannot read its own: {}", error.what()));
  return {};
}

DockerEngine connect_to_docker(const std::string& socket) try {
  return DockerEngine(socket);
} catch (const Error& error) {
  throw Error(
      Code::FailedPrecondition,
      "cannot use Docker ({}); start it and let user ID {} use its socket, or choose the process runtime",
      error.what(), geteuid());
}

class DockerDriver final : public Driver {
 public:
  explicit DockerDriver(DriverSettings settings) : settings_(std::move(settings)) {
    if (settings_.job_network.empty()) return;
    const Json found = docker_.find("/networks/" + settings_.job_network);
    // A network with a way out would lead around the firewall.
    if (found.is_null() || !found.value("Internal", false))
      throw Error(Code::FailedPrecondition,
                  "jobs.network: make the Docker network {} first, with --internal and --attachable",
                  settings_.job_network);
  }

  [[nodiscard]] protocol::Capabilities capabilities() const override {
    return {.isolates_boards = true, .runs_images = true};
  }
  [[nodiscard]] bool confines_jobs() const override { return networks_.has_firewall(); }

  void prepare(const Container& container, const Progress& progress, const std::stop_token& stop) override {
    const protocol::AllocationSpec& spec = container.spec;
    await_daemon(progress, spec.start_timeout_ms * 1ms, stop);
    const bool present = !docker_.find("/images/" + spec.image + "/json").is_null();
    const bool is_default = spec.image == protocol::kDefaultImage;
    if (present && (is_default || !spec.force_pull)) return;
    if (is_default) {
      throw Error(Code::NotFound, "agent {} lacks the image {}; run deploy/build-image there",
                  settings_.agent_id, spec.image);
    }
    progress("Pulling " + spec.image);
    try {
      docker_.pull(spec.image, login_for(spec, progress), progress, spec.pull_timeout_ms * 1ms, stop);
    } catch (const Error& error) {
      throw Error(code_unless_disk_is_full(error, Code::NotFound),
                  "cannot pull {}: {}; check its name. For a private image, set registry_auth, or run "
                  "`docker login` on agent {} as the agent's user",
                  spec.image, error.what(), settings_.agent_id);
    }
  }

  void create(const Container& container) override {
    const protocol::AllocationSpec& spec = container.spec;
    Json body = common_settings(spec, labels());
    if (container.rank) {
      const Json image = docker_.get("/images/" + spec.image + "/json").at("Config");
      add_rank_settings(body, container, image, networks_.join(container));
    } else {
      add_board_settings(body, spec, {boards_folder(settings_.state_dir) / spec.id}, board_user_);
    }
    try {
      create_or_replace(spec.id, body);
      if (container.rank && container.rank->peers.size() > 1 && !settings_.job_network.empty()) {
        docker_.post("/networks/" + settings_.job_network + "/connect",
                     {{"Container", docker_.get(container_path(spec.id) + "/json").at("Id")},
                      {"EndpointConfig", {{"Aliases", Json::array({body["Hostname"]})}}}});
      }
    } catch (const Error& error) {
      throw start_error(error);
    }
  }

  void start(const Container& container) override {
    const protocol::AllocationSpec& spec = container.spec;
    Inodes checked;
    checked.reserve(spec.mounts.size());
    for (const protocol::Mount& mount : spec.mounts) checked.push_back(inode_of(mount.host_path));
    try {
      docker_.post(container_path(spec.id) + "/start", nullptr);
      require_mounted(spec, checked);
    } catch (const Error& error) {
      if (container.rank || !mentions(error, "executable file not found")) throw start_error(error);
      throw Error(Code::FailedPrecondition,
                  "the image {} has no python3, and so no TensorBoard; deploy/build-image adds both",
                  spec.image);
    }
  }

  bool is_unstarted(const std::string& id) override {
    const Json found = docker_.find(container_path(id) + "/json");
    return !found.is_null() && found.at("State").at("Status") == "created";
  }

  std::optional<Ending> follow(const std::string& id, Time since, const Output& output,
                               const std::stop_token& stop) override {
    return follow_container(docker_, container_name(id), since, output, stop);
  }

  void signal(const std::string& id, bool is_graceful) override {
    docker_.post(fmt::format("{}/kill?signal={}", container_path(id), is_graceful ? "TERM" : "KILL"),
                 nullptr);
  }

  void remove(const std::string& id) override {
    remove_container(id);
    if (settings_.is_rank(id)) networks_.leave(id);
  }

  bool is_outdated(const std::string& id) override {
    const Json container = docker_.get(container_path(id) + "/json");
    const Json image =
        docker_.find("/images/" + container.at("Config").at("Image").get<std::string>() + "/json");
    return image.is_null() || image.at("Id") != container.at("Image");
  }

  protocol::Usage usage(const std::string& id) override {
    const Json stats = docker_.get(container_path(id) + "/stats?stream=false&one-shot=true");
    const auto number = [&stats](const char* path) {
      return stats.value(Json::json_pointer(path), std::int64_t{0});
    };
    // As `docker stats` does, under either version of cgroups: without the cache that the kernel can take
    // back.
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

  Strings list() override {
    Strings ids;
    for (const Json& container : docker_.labelled("/containers/json?all=1&", labels()))
      ids.push_back(container.at("Labels").value("tbhub.allocation", ""));
    return ids;
  }

 private:
  [[nodiscard]] Json labels() const {
    return {{"tbhub.cluster", settings_.cluster_id()}, {"tbhub.agent", settings_.agent_id}};
  }

  /// Waits for Docker, because its restart may well outlast all of a board's tries.
  void await_daemon(const Progress& progress, Duration limit, const std::stop_token& stop) const {
    const Time deadline = now() + limit;
    for (bool first = true;; first = false) {
      try {
        docker_.ping();
        return;
      } catch (const Error& error) {
        if (first)
          progress(fmt::format("Waiting for Docker on agent {}: {}", settings_.agent_id, error.what()));
        if (now() >= deadline || !pause(stop, 250ms))
          throw Error(Code::Unavailable, "Docker is not running on agent {}; start it", settings_.agent_id);
      }
    }
  }

  /// Docker mounts by name, and a user could have put a link there since the path was checked. Only root
  /// can see what the container got; any other agent looks at the name again.
  void require_mounted(const protocol::AllocationSpec& spec, const Inodes& checked) const {
    if (spec.mounts.empty()) return;
    const int pid = docker_.get(container_path(spec.id) + "/json").at("State").at("Pid");
    for (std::size_t i = 0; i < checked.size(); ++i) {
      const protocol::Mount& mount = spec.mounts[i];
      struct stat inside{};
      const bool seen = stat(fmt::format("/proc/{}/root{}", pid, mount.container_path).c_str(), &inside) == 0;
      if ((seen ? std::pair(inside.st_dev, inside.st_ino) : inode_of(mount.host_path)) != checked[i]) {
        throw Error(Code::PermissionDenied, "{} changed while it was being mounted", quote(mount.host_path));
      }
    }
  }

  void create_or_replace(const std::string& id, const Json& container) {
    // A killed agent's request may still be making a container of this name.
    for (int tries_left = 50;; --tries_left) {
      try {
        docker_.post("/containers/create?name=" + container_name(id), container);
        return;
      } catch (const Error& error) {
        if (error.code() != Code::AlreadyExists || tries_left == 0) throw;
      }
      remove_container(id);
      std::this_thread::sleep_for(100ms);
    }
  }

  void remove_container(const std::string& id) {
    const Json container = docker_.find(container_path(id) + "/json");
    if (container.is_null()) return;
    const Json& its_labels = container.at("Config").at("Labels");
    if (!its_labels.is_object() || its_labels.value("tbhub.agent", "") != settings_.agent_id) return;
    docker_.remove("/containers/" + container.at("Id").get<std::string>() + "?force=1&v=1");
  }

  DriverSettings settings_;
  DockerEngine docker_ = connect_to_docker(settings_.docker_socket);
  uid_t board_user_ = container_board_uid();
  JobNetworks networks_{docker_, [this] { return labels(); }};
};

DriverHealth check_docker(const DriverSettings& settings) {
  const DockerEngine docker(settings.docker_socket);
  DriverHealth health{"Docker " + docker.get("/version").value("Version", "")};
  if (docker.find(fmt::format("/images/{}/json", protocol::kDefaultImage)).is_null()) {
    health.warning = {
        fmt::format("Docker lacks {}, the default image of boards", protocol::kDefaultImage),
        "Run deploy/build-image here, unless the master's task_container_defaults.image names another."};
  }
  return health;
}

}  // namespace

DriverType docker_driver_type() {
  return {.name = "docker",
          .runs_jobs = true,
          .make = [](const DriverSettings& settings) -> std::unique_ptr<Driver> {
            return std::make_unique<DockerDriver>(settings);
          },
          .check = check_docker,
          .fix = "Start Docker, and let the agent's user use its socket."};
}

}  // namespace tbhub::agent
