#include "agent/app/agent.hpp"

#include <unistd.h>

#include "agent/jobs/job_runner.hpp"
#include "agent/link/link.hpp"
#include "agent/paths/inspector.hpp"
#include "agent/runner/runner.hpp"
#include "common/base/crypto.hpp"
#include "common/base/overloaded.hpp"
#include "common/base/version.hpp"
#include "common/base/worker_pool.hpp"

namespace tbhub::agent {
namespace {

/// Under another ID or runtime, the agent would not find its containers, and they would run for ever.
void require_same_identity(const Config& config) {
  const Path file = config.state_dir / "identity";
  const auto has_any = [&config](const char* name) {
    return exists(config.state_dir / name) && !is_empty(config.state_dir / name);
  };
  const std::string identity = fmt::format("agent {} with the {} runtime", config.id, config.runtime);
  if (exists(file) && (has_any("allocations") || has_any("jobs")) && read_file(file) != identity) {
    throw Error(Code::FailedPrecondition,
                "{} holds boards or jobs of {}; start it that way and kill them, before you change either",
                config.state_dir.string(), read_file(file));
  }
  replace_file(file, identity, Durability::Synced);
}

Fd claim_state(Config& config) {
  Path& state_dir = config.state_dir;
  make_private_directory(state_dir);
  state_dir = std::filesystem::canonical(state_dir);
  Fd lock = try_lock(state_dir / "lock");
  if (!lock)
    throw Error(Code::FailedPrecondition, "another agent is using {}; give each its own state_dir",
                state_dir.string());
  require_same_identity(config);
  return lock;
}

/// The master learns its fingerprint over the link, so nobody has to sign it.
std::shared_ptr<const http::Certificate> gateway_certificate(const Config& config) {
  if (!config.gateway.tls) return nullptr;
  const Path file = config.state_dir / "gateway.pem";
  http::ensure_self_signed(file);
  return std::make_shared<http::Certificate>(file, file);
}

}  // namespace

/// In the order that they depend on each other.
struct Agent::Parts {
  explicit Parts(Config given) : config(std::move(given)) {}

  RuntimeOwner owner_of(const char* folder) {
    return {.agent_id = config.id,
            .cluster_id =
                [this] {
                  const std::lock_guard held(mutex);
                  return cluster_id;
                },
            .allocations = config.state_dir / folder};
  }

  std::unique_ptr<Runtime> make_runtime() {
    return config.runtime == "docker" ? make_docker_runtime(owner_of("allocations"), config.docker_socket)
                                      : make_process_runtime(owner_of("allocations"), config.python);
  }

  std::unique_ptr<JobRuntime> make_job_runtime() {
    return config.runtime == "docker"
               ? make_docker_jobs(owner_of("jobs"), config.docker_socket, config.jobs.network)
               : make_process_jobs(owner_of("jobs"), config.python);
  }

  [[nodiscard]] Path cluster_file() const { return config.state_dir / "cluster-id"; }

  protocol::Hello hello() {
    const std::int64_t machine_memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    Strings held = runner.begin_link();
    std::ranges::move(jobs.begin_link(), std::back_inserter(held));
    return {.info = {.version = version(),
                     .pool = config.pool,
                     .runtime = config.runtime,
                     .memory_bytes = config.memory_bytes > 0 ? config.memory_bytes : machine_memory,
                     .shared_roots = config.shared_roots,
                     .local_roots = config.local_roots,
                     .gateway_host = config.gateway_host,
                     .gateway_port = gateway.port(),
                     .gateway_secret = gateway_secret,
                     .gateway_fingerprint = certificate ? certificate->fingerprint() : "",
                     .revision = protocol::kRevision,
                     .jobs = {config.jobs.cpus, config.jobs.gpus, job_runtime->is_confining(),
                              config.jobs.network}},
            .allocations = held};
  }

  void receive(const protocol::MasterMessage& message) {
    std::visit(Overloaded{[this](const protocol::Welcome& welcome) {
                            join(welcome.cluster_id);
                            pool.keep(welcome.usual);
                          },
                          [this](const protocol::Stat& stat) { inspector.handle(stat); },
                          [this](const protocol::DeleteFolder& deletion) { inspector.handle(deletion); },
                          [this](const protocol::Browse& browse) { inspector.handle(browse); },
                          [this](const protocol::Measure& question) { measure(question); },
                          [this](const protocol::RunJob& order) { jobs.handle(order); },
                          [this](const protocol::SampleJob& question) { jobs.handle(question); },
                          [this](const protocol::ReadFile& question) { inspector.handle(question); },
                          [this](const protocol::Release& release) {
                            runner.handle(release);
                            jobs.handle(release);
                          },
                          [this](const auto& order) { runner.handle(order); }},
               message);
  }

  /// With too many waiting, the master's own deadline answers.
  void measure(const protocol::Measure& question) {
    std::ignore = measurers.submit([this, question] {
      link.send(
          protocol::Answer{.request_id = question.request_id, .usage = runner.usage(question.allocation_id)});
    });
  }

  void join(const std::string& cluster) {
    {
      const std::lock_guard held(mutex);
      cluster_id = cluster;
    }
    // One that is already waiting will do the same.
    std::ignore = chores.submit([this, cluster] {
      replace_file(cluster_file(), cluster + "\n", Durability::Cached);
      runner.remove_orphans([this](const std::string& id) { return jobs.holds(id); });
    });
  }

  Config config;
  Fd lock = claim_state(config);
  std::mutex mutex;
  /// Saved for the containers that an adopted allocation may start before the master is met again.
  std::string cluster_id = exists(cluster_file()) ? read_secret_file(cluster_file()) : "";
  /// Kept, so that the master reaches a restarted agent even while it cannot store the news.
  std::string gateway_secret = read_or_create_secret(config.state_dir / "gateway-secret");
  Link link{config.masters,
            {config.id, config.pool, config.token, read_or_create_secret(config.state_dir / "key")}};
  std::unique_ptr<Runtime> runtime = make_runtime();
  std::shared_ptr<const http::Certificate> certificate = gateway_certificate(config);
  Gateway gateway{config.gateway, gateway_secret, certificate};
  std::shared_ptr<SharedRclone> rclone =
      std::make_shared<SharedRclone>(config.rclone, config.state_dir / "rclone");
  Cache cache{config.state_dir / "cache", config.cache_bytes, rclone};
  WarmPool pool{*runtime, config.state_dir, config.warm_pool};
  Runner runner{{*runtime, gateway, cache, pool, config.state_dir,
                 [this](const protocol::AgentMessage& message) { link.send(message); },
                 [this](const auto& request, const auto& take, const std::stop_token& stop) {
                   link.fetch_feed(request, take, stop);
                 }}};
  std::unique_ptr<JobRuntime> job_runtime = make_job_runtime();
  JobRunner jobs{{*job_runtime, rclone, config.state_dir, config.masters, config.jobs.disk_bytes,
                  [this](const protocol::AgentMessage& message) { link.send(message); }}};
  Inspector inspector{config.state_dir, rclone, [this](const protocol::Answer& reply) { link.send(reply); }};
  WorkerPool chores{1, 1};
  WorkerPool measurers{2, 32};
};

Agent::Agent(Config config) : parts_(std::make_unique<Parts>(std::move(config))) {
  log::info("agent {} runs boards with the {} runtime; its gateway is on port {}", parts_->config.id,
            parts_->config.runtime, parts_->gateway.port());
}

Agent::~Agent() = default;

void Agent::run(const std::stop_token& stop) {
  Parts& parts = *parts_;
  parts.link.run({.hello = [&parts] { return parts.hello(); },
                  .receive = [&parts](const protocol::MasterMessage& message) { parts.receive(message); },
                  .lost = [&parts] { parts.gateway.reopen_all(); }},
                 stop);
}

}  // namespace tbhub::agent
