#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "agent/app/agent.hpp"
#include "agent/modes/mode.hpp"
#include "agent/drivers/kubernetes/pod_spec.hpp"
#include "agent/board/board.hpp"
#include "common/base/crypto.hpp"
#include "common/base/overloaded.hpp"

namespace tbhub::agent {
namespace {

constexpr int kEndCheckMs = 250;

Path output_pipe() { return kubernetes::sidecar_folder().control() / kOutputPipeName; }

/// The pod's other container, which Kubernetes starts and ends.
class NeighbourRuntime final : public Driver {
 public:
  void prepare(const protocol::AllocationSpec& /*spec*/, const Progress& /*progress*/,
               const std::stop_token& /*stop*/) override {}
  void start(const protocol::AllocationSpec& /*spec*/) override {}
  protocol::Usage usage(const std::string& /*id*/) override { return {}; }
  void remove(const std::string& /*id*/) override {}
  Strings list() override { return {}; }

  std::optional<Ending> follow(const std::string& /*id*/, Time /*since*/, const Output& output,
                               const std::stop_token& stop) override {
    LineSplitter lines(kMaxOutputLineBytes);
    std::array<char, 65536> buffer{};
    while (!stop.stop_requested()) {
      pollfd watched{pipe_.get(), POLLIN};
      poll(&watched, 1, kEndCheckMs);
      const ssize_t count = std::max<ssize_t>(read(pipe_.get(), buffer.data(), buffer.size()), 0);
      for (const std::string& line : lines.feed({buffer.data(), static_cast<std::size_t>(count)}))
        output(now(), line);
      if (const std::lock_guard lock(mutex_); count == 0 && ending_) return ending_;
    }
    return std::nullopt;
  }

  void end(const protocol::Ended& news) {
    const std::lock_guard lock(mutex_);
    ending_ = {news.code, news.out_of_memory};
  }

 private:
  Fd pipe_ = open_file(output_pipe(), O_RDWR | O_NONBLOCK);
  std::mutex mutex_;
  std::optional<Ending> ending_;
};

class SidecarWorker final : public Mode {
 public:
  explicit SidecarWorker(ModeContext context) : context_(std::move(context)) {}

  protocol::Hello hello() override {
    if (board_) board_->reporter().unsubscribe();
    return {.info = {.gateway_port = gateway_.port(),
                     .gateway_secret = gateway_secret_,
                     .gateway_fingerprint = certificate_->fingerprint()}};
  }

  void receive(const protocol::MasterMessage& message) override {
    std::visit(
        Overloaded{[this](const protocol::Run& order) { run(order); },
                   [this](const protocol::Stop& order) {
                     if (!board_)
                       return context_.send(protocol::Report{order.allocation_id, protocol::Phase::Exited});
                     board_->reporter().subscribe(order.logs_received);
                     board_->stop(order.is_graceful);
                   },
                   [this](const protocol::Refresh& /*news*/) {
                     if (board_) board_->refresh();
                   },
                   [this](const protocol::LogsStored& news) {
                     if (board_) board_->reporter().handle(news);
                   },
                   [this](const protocol::CloseIfIdle& order) {
                     if (const std::optional<protocol::Idleness> answer = gateway_.close_if_idle(order))
                       context_.send(*answer);
                   },
                   [this](const protocol::Reopen& /*order*/) { gateway_.reopen_all(); },
                   [this](const protocol::Ended& news) { driver_.end(news); }, [](const auto& /*other*/) {}},
        message);
  }

  void lost() override { gateway_.reopen_all(); }

 private:
  void run(const protocol::Run& order) {
    if (board_) {
      board_->show(order.spec);
      board_->refresh();
    } else {
      const AllocationFolder folder = kubernetes::sidecar_folder();
      board_ = std::make_unique<Supervisor>(
          host_, order.spec,
          WarmContainer{folder.root.filename(), LauncherChannel(folder.control(), folder.board_socket())});
    }
    board_->reporter().subscribe(order.logs_received);
  }

  // In the order that they depend on each other.
  ModeContext context_;
  const Config& config_ = context_.config;
  NeighbourRuntime driver_;
  std::string gateway_secret_ = random_secret();
  std::shared_ptr<const http::Certificate> certificate_ = gateway_certificate(config_);
  Gateway gateway_{config_.gateway, gateway_secret_, certificate_};
  Cache cache_{config_.state_dir / "cache", config_.cache_bytes,
               std::make_shared<SharedRclone>(config_.rclone, config_.state_dir / "rclone")};
  Host host_{
      driver_, gateway_, cache_, config_.state_dir, context_.send, context_.feed(), context_.visibility()};
  std::unique_ptr<Supervisor> board_;
};

}  // namespace

void prepare_pod() {
  const AllocationFolder folder = kubernetes::sidecar_folder();
  make_private_directory(folder.root);
  make_readable_directory(folder.logs());
  const LauncherChannel launcher(folder.control(), folder.board_socket());
  if (mkfifo(output_pipe().c_str(), 0600) != 0 && errno != EEXIST) throw_errno("cannot make a pipe");
}

std::unique_ptr<Mode> make_sidecar_worker(ModeContext context) {
  return std::make_unique<SidecarWorker>(std::move(context));
}

}  // namespace tbhub::agent
