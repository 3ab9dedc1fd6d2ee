#include <unistd.h>

#include "agent/board/board.hpp"
#include "agent/drivers/registry/registry.hpp"
#include "agent/job/rank.hpp"
#include "agent/modes/mode.hpp"
#include "agent/summaries/readers.hpp"
#include "agent/sync/paths/inspector.hpp"
#include "agent/uploads/piece_writer.hpp"
#include "common/base/overloaded.hpp"
#include "common/base/worker_pool.hpp"

namespace tbhub::agent {
namespace {

class HostMode final : public Mode {
 public:
  explicit HostMode(ModeContext context) : context_(std::move(context)) {
    adopt_boards(boards_, table_);
    adopt_ranks(ranks_, table_);
    log::info("agent {} runs boards with the {} runtime; its gateway is on port {}", config_.id,
              config_.runtime, gateway_.port());
  }

  protocol::Hello hello() override {
    return {.info = {.capabilities = driver_->capabilities(),
                     .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                     .gateway_port = gateway_.port(),
                     .gateway_secret = gateway_secret_,
                     .gateway_fingerprint = certificate_->fingerprint(),
                     .jobs = {type_.runs_jobs ? config_.jobs.cpus : 0, config_.jobs.gpus,
                              driver_->confines_jobs(), config_.jobs.network}},
            .allocations = table_.unsubscribe_all()};
  }

  void receive(const protocol::MasterMessage& message) override {
    std::visit(Overloaded{[this](const protocol::Welcome& welcome) { join(welcome); },
                          [this](const protocol::Measure& question) { measure(question); },
                          [this](const protocol::SampleJob& question) { sample(question); },
                          [this](const protocol::OpenReader& order) { readers_.open(order); },
                          [this](const protocol::CloseReader& order) { readers_.close(order.reader_id); },
                          [this](const protocol::StorePieces& order) { piece_writer_.handle(order); },
                          [&](const auto& other) {
                            if constexpr (requires { inspector_.handle(other); }) {
                              inspector_.handle(other);
                            } else {
                              table_.handle(message);
                            }
                          }},
               message);
  }

  /// A closed gateway stays closed, as the leader may be storing the cull. The next link brings its order.
  void lose_link() override {
    readers_.close_all();
    piece_writer_.drop_orders();
  }

 private:
  NewAllocation begin(const protocol::MasterMessage& order) {
    if (const auto* job = std::get_if<protocol::RunJob>(&order)) {
      if (!type_.runs_jobs) throw Error(Code::FailedPrecondition, "the {} runtime runs no jobs", type_.name);
      return begin_rank(ranks_, job->container.id);
    }
    const protocol::AllocationSpec& spec = std::get<protocol::Run>(order).spec;
    // A user with many boards starting gets no warm container, as its replacement would take a second core.
    return begin_board(boards_, spec, pool_.take(spec, boards_.start_gate->count_starting(spec.owner_id)));
  }

  void join(const protocol::Welcome& welcome) {
    {
      const Lock lock(mutex_);
      cluster_id_ = welcome.cluster_id;
      user_access_ = welcome.user_access;
    }
    // If the pool refuses this, the same work is waiting in it already.
    std::ignore = cleaner_.submit([this] {
      update_file(cluster_file(), cluster_id() + "\n", Durability::Cached);
      remove_orphans();
    });
    pool_.keep(welcome.default_spec);
  }

  /// Removes this agent's containers that no allocation accounts for.
  void remove_orphans() {
    for (const std::string& id : driver_->list()) {
      // The pool is asked first, because a container moves from the pool to the table and never back.
      bool is_known = !protocol::is_valid_name(id) || pool_.holds(id);
      table_.for_each<LocalWorkload>(
          [&](const LocalWorkload& one) { is_known = is_known || one.container_id() == id; });
      if (is_known) continue;
      log::info("removing the container {}, of which this agent has no record", id);
      driver_->remove(id);
    }
  }

  void measure(const protocol::Measure& question) {
    // If too many are waiting, the master's own timeout answers.
    std::ignore = measurers_.submit([this, question] {
      protocol::Answer answer{question.request_id};
      std::string container_id;
      try {
        if (table_.with<LocalWorkload>(question.allocation_id,
                                       [&](const LocalWorkload& one) { container_id = one.container_id(); }))
          answer.usage = driver_->usage(container_id);
      } catch (const std::exception& error) {
        log::debug("cannot measure {}: {}", question.allocation_id, error.what());
      }
      context_.send(answer);
    });
  }

  void sample(const protocol::SampleJob& question) {
    const std::string prefix = question.job_id + ".";
    protocol::Answer answer{question.request_id};
    table_.for_each<Rank>([&](const Rank& rank) {
      if (!rank.container_id().starts_with(prefix)) return;
      if (const std::optional<protocol::RankSample> sample = rank.sample()) answer.samples.push_back(*sample);
    });
    context_.send(answer);
  }

  DriverSettings settings_for_driver() {
    DriverSettings settings = driver_settings(config_);
    settings.cluster_id = [this] { return cluster_id(); };
    return settings;
  }

  [[nodiscard]] Path cluster_file() const { return config_.state_dir / "cluster-id"; }

  std::string cluster_id() {
    const Lock lock(mutex_);
    return cluster_id_;
  }

  MasterAccess master_access() {
    const Lock lock(mutex_);
    return {config_.masters, user_access_, context_.link.authority()};
  }

  // The members are in the order in which they depend on each other.
  ModeContext context_;
  const Config& config_ = context_.config;
  Mutex mutex_;
  /// The ID is saved for the containers that an adopted allocation may start before the master is met again.
  std::string cluster_id_ GUARDED_BY(mutex_) = exists(cluster_file()) ? read_secret_file(cluster_file()) : "";
  protocol::UserAccess user_access_ GUARDED_BY(mutex_);
  /// The secret is saved, so that the master reaches a restarted agent even while its database is down.
  std::string gateway_secret_ = read_or_create_secret(config_.state_dir / "gateway-secret");
  const DriverType& type_ = *find_driver_type(config_.runtime);
  std::unique_ptr<Driver> driver_ = type_.make(settings_for_driver());
  std::shared_ptr<const http::Certificate> certificate_ = gateway_certificate(config_);
  Gateway gateway_{config_.gateway, gateway_secret_, certificate_};
  std::shared_ptr<SharedRclone> rclone_ =
      std::make_shared<SharedRclone>(config_.rclone, config_.state_dir / "rclone");
  Cache cache_{config_.state_dir / "cache", config_.cache_bytes, rclone_};
  WarmPool pool_{*driver_, config_.state_dir, config_.warm_pool};
  BoardContext boards_{
      *driver_, gateway_, cache_, config_.state_dir, context_.send, context_.feed(), context_.visibility()};
  RankContext ranks_{
      *driver_,     rclone_, config_.state_dir, [this] { return master_access(); }, config_.jobs.disk_bytes,
      context_.send};
  AllocationTable table_{context_.send,
                         [this](const protocol::MasterMessage& order) { return begin(order); }};
  Readers readers_{{gateway_, cache_, config_.state_dir, context_.send, context_.visibility()}};
  Inspector inspector_{config_.state_dir, rclone_, context_.send};
  PieceWriter piece_writer_{{config_.state_dir, rclone_, context_.send, context_.batches()}};
  WorkerPool cleaner_{1, 1};
  WorkerPool measurers_{2, 32};
};

}  // namespace

std::unique_ptr<Mode> make_host_mode(ModeContext context) {
  return std::make_unique<HostMode>(std::move(context));
}

}  // namespace tbhub::agent
