#include <nlohmann/json.hpp>

#include "agent/drivers/docker/networks.hpp"

namespace tbhub::agent {
namespace {

class DockerJobs final : public JobRuntime {
 public:
  DockerJobs(RuntimeOwner owner, const std::string& socket, std::string network)
      : docker_(std::move(owner), socket), operators_network_(std::move(network)) {
    if (operators_network_.empty()) return;
    const Json found = docker_.engine().find("/networks/" + operators_network_);
    // With a way out, it would lead around the fence.
    if (found.is_null() || !found.value("Internal", false))
      throw Error(Code::FailedPrecondition,
                  "jobs.network: make the Docker network {} first, with --internal and --attachable",
                  operators_network_);
  }

  [[nodiscard]] bool is_confining() const override { return networks_.has_firewall(); }
  [[nodiscard]] bool has_containers() const override { return true; }

  void prepare(const protocol::AllocationSpec& spec, const Driver::Progress& progress,
               const std::stop_token& stop) override {
    docker_.prepare(spec, progress, stop);
  }

  void start(const Container& container, const std::function<void()>& committing) override {
    const std::string name = rank_host_name(container.spec.task_id, container.rank->rank);
    Json body = docker_.container_for(container.spec);
    body["Hostname"] = name;
    add_command(body, container);
    add_resources(body["HostConfig"], container);
    add_network(body, container);
    docker_.run(container.spec, body, [&] {
      if (!operators_network_.empty() && container.rank->peers.size() > 1) {
        docker_.engine().post(
            "/networks/" + operators_network_ + "/connect",
            {{"Container",
              docker_.engine().get(DockerDriver::path_of(container.spec.id) + "/json").at("Id")},
             {"EndpointConfig", {{"Aliases", Strings{name}}}}});
      }
      committing();
    });
  }

  bool is_unstarted(const std::string& id) override {
    const Json found = docker_.engine().find(DockerDriver::path_of(id) + "/json");
    return !found.is_null() && found.at("State").at("Status") == "created";
  }

  std::optional<Ending> follow(const std::string& id, Time since, const Driver::Output& output,
                               const std::stop_token& stop) override {
    return docker_.follow(id, since, output, stop);
  }

  void signal(const std::string& id, bool is_polite) override {
    docker_.engine().post(
        fmt::format("{}/kill?signal={}", DockerDriver::path_of(id), is_polite ? "TERM" : "KILL"), nullptr);
  }

  protocol::Usage usage(const std::string& id) override { return docker_.usage(id); }

  void remove(const std::string& id) override {
    docker_.remove(id);
    networks_.leave(id);
  }

 private:
  void add_command(Json& body, const Container& container) const {
    const protocol::RankSpec& rank = *container.rank;
    const Json image = docker_.engine().get("/images/" + container.spec.image + "/json").at("Config");
    const bool image_names_folder = image.is_object() && !image.value("WorkingDir", "").empty();
    if (!rank.work_dir.empty() || !image_names_folder)
      body["WorkingDir"] = rank.work_dir.empty() ? "/tmp" : rank.work_dir;
    if (!rank.command.empty()) body["Entrypoint"] = rank.command;
    if (!rank.arguments.empty()) body["Cmd"] = rank.arguments;
    body["User"] = fmt::format("{}:{}", container.user.uid, container.user.gid);
    Strings usual = image.is_object() && image.contains("Env") && image["Env"].is_array()
                        ? image["Env"].get<Strings>()
                        : Strings();
    usual.emplace_back("HOME=/tmp");
    // `void` keeps GPUs out even where NVIDIA's runtime is Docker's default.
    body["Env"] = environment_of(
        container, usual, {"NVIDIA_VISIBLE_DEVICES=" + (rank.gpus.empty() ? "void" : join(rank.gpus, ","))});
  }

  static void add_resources(Json& host, const Container& container) {
    // Without an init, a command that has no handler would ignore SIGTERM.
    host["Init"] = true;
    // Both count towards its memory.
    host["Tmpfs"]["/tmp"] =
        fmt::format("rw,exec,nosuid,nodev,mode=1777,size={}", container.spec.memory_bytes);
    host["ShmSize"] = container.spec.memory_bytes;
    host["IpcMode"] = "private";
    for (const gid_t group : container.user.groups) host["GroupAdd"].push_back(std::to_string(group));
    if (!container.rank->gpus.empty())
      host["DeviceRequests"].push_back(
          {{"DeviceIDs", container.rank->gpus}, {"Capabilities", Json::array({Strings{"gpu"}})}});
  }

  void add_network(Json& body, const Container& container) {
    const std::vector<protocol::Peer>& peers = container.rank->peers;
    const JobNetworks::Membership membership = networks_.join(container);
    body["HostConfig"].update({{"NetworkMode", membership.network}, {"ExtraHosts", membership.hosts}});
    if (peers.size() > 1)
      body["NetworkingConfig"]["EndpointsConfig"][membership.network]["Aliases"] =
          Json::array({body["Hostname"]});
    if (std::ranges::all_of(peers, [](const protocol::Peer& peer) { return peer.host.empty(); })) return;
    const std::string port = std::to_string(peers.at(static_cast<std::size_t>(container.rank->rank)).port);
    body["ExposedPorts"][port + "/tcp"] = Json::object();
    body["HostConfig"]["PortBindings"][port + "/tcp"].push_back({{"HostIp", "0.0.0.0"}, {"HostPort", port}});
  }

  DockerDriver docker_;
  std::string operators_network_;
  JobNetworks networks_{docker_};
};

}  // namespace

std::unique_ptr<JobRuntime> make_docker_jobs(RuntimeOwner owner, const std::string& socket,
                                             std::string network) {
  return std::make_unique<DockerJobs>(std::move(owner), socket, std::move(network));
}

}  // namespace tbhub::agent
