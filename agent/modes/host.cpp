#include <unistd.h>

#include "agent/modes/mode.hpp"
#include "agent/jobs/job_runner.hpp"
#include "agent/allocation/table.hpp"
#include "agent/sync/paths/inspector.hpp"
#include "common/base/overloaded.hpp"
#include "common/base/worker_pool.hpp"

namespace tbhub::agent {
namespace {

class MachineWorker final : public Mode {
 public:
  explicit MachineWorker(ModeContext context) : context_(std::move(context)) {
    log::info("agent {} runs boards with the {} runtime; its gateway is on port {}", config_.id,
              config_.runtime, gateway_.port());
  }

  protocol::Hello hello() override {
    Strings held = runner_.begin_link();
    std::ranges::move(jobs_.begin_link(), std::back_inserter(held));
    return {.info = {.memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                     .gateway_port = gateway_.port(),
                     .gateway_secret = gateway_secret_,
                     .gateway_fingerprint = certificate_->fingerprint(),
                     .jobs = {config_.jobs.cpus, config_.jobs.gpus, job_runtime_->is_confining(),
                              config_.jobs.network}},
            .allocations = held};
  }

  void receive(const protocol::MasterMessage& message) override {
    const auto pass_on = [this](const auto& order) {
      if constexpr (requires { runner_.handle(order); }) runner_.handle(order);
      if constexpr (requires { jobs_.handle(order); }) jobs_.handle(order);
      if constexpr (requires { inspector_.handle(order); }) inspector_.handle(order);
    };
    std::visit(Overloaded{[this](const protocol::Welcome& welcome) {
                            join(welcome.cluster_id, welcome.user_access);
                            pool_.keep(welcome.default_spec);
                          },
                          [this](const protocol::Measure& question) { measure(question); }, pass_on},
               message);
  }

  void lost() override { gateway_.reopen_all(); }

 private:
  RuntimeOwner owner_of(const char* folder) {
    return {.agent_id = config_.id,
            .cluster_id =
                [this] {
                  const std::lock_guard held(mutex_);
                  return cluster_id_;
                },
            .allocations = config_.state_dir / folder};
  }

  std::unique_ptr<Driver> make_runtime() {
    return config_.runtime == "docker" ? make_docker_runtime(owner_of("allocations"), config_.docker_socket)
                                       : make_process_runtime(owner_of("allocations"), config_.python);
  }

  std::unique_ptr<JobRuntime> make_job_runtime() {
    return config_.runtime == "docker"
               ? make_docker_jobs(owner_of("jobs"), config_.docker_socket, config_.jobs.network)
               : make_process_jobs(owner_of("jobs"), config_.python);
  }

  [[nodiscard]] Path cluster_file() const { return config_.state_dir / "cluster-id"; }

  /// With too many waiting, the master's own deadline answers.
  void measure(const protocol::Measure& question) {
    std::ignore = measurers_.submit([this, question] {
      context_.send(protocol::Answer{.request_id = question.request_id,
                                    .usage = runner_.usage(question.allocation_id)});
    });
  }

  MasterAccess master_access() {
    const std::lock_guard held(mutex_);
    return {config_.masters, user_access_, context_.link.authority()};
  }

  void join(const std::string& cluster, const protocol::UserAccess& access) {
    {
      const std::lock_guard held(mutex_);
      cluster_id_ = cluster;
      user_access_ = access;
    }
    // One that is already waiting will do the same.
    std::ignore = chores_.submit([this, cluster] {
      update_file(cluster_file(), cluster + "\n", Durability::Cached);
      runner_.remove_orphans([this](const std::string& id) { return jobs_.holds(id); });
    });
  }

  // In the order that they depend on each other.
  ModeContext context_;
  const Config& config_ = context_.config;
  std::mutex mutex_;
  /// Saved for the containers that an adopted allocation may start before the master is met again.
  std::string cluster_id_ = exists(cluster_file()) ? read_secret_file(cluster_file()) : "";
  protocol::UserAccess user_access_;
  /// Kept, so that the master reaches a restarted agent even while it cannot store the news.
  std::string gateway_secret_ = read_or_create_secret(config_.state_dir / "gateway-secret");
  std::unique_ptr<Driver> driver_ = make_runtime();
  std::shared_ptr<const http::Certificate> certificate_ = gateway_certificate(config_);
  Gateway gateway_{config_.gateway, gateway_secret_, certificate_};
  std::shared_ptr<SharedRclone> rclone_ =
      std::make_shared<SharedRclone>(config_.rclone, config_.state_dir / "rclone");
  Cache cache_{config_.state_dir / "cache", config_.cache_bytes, rclone_};
  WarmPool pool_{*driver_, config_.state_dir, config_.warm_pool};
  Runner runner_{
      {*driver_, gateway_, cache_, config_.state_dir, context_.send, context_.feed(), context_.visibility()},
      pool_};
  std::unique_ptr<JobRuntime> job_runtime_ = make_job_runtime();
  JobRunner jobs_{{*job_runtime_, rclone_, config_.state_dir, [this] { return master_access(); },
                   config_.jobs.disk_bytes, context_.send}};
  Inspector inspector_{config_.state_dir, rclone_, context_.send};
  WorkerPool chores_{1, 1};
  WorkerPool measurers_{2, 32};
};

}  // namespace

std::unique_ptr<Mode> make_machine_worker(ModeContext context) {
  return std::make_unique<MachineWorker>(std::move(context));
}

}  // namespace tbhub::agent
