#include "agent/board/board.hpp"
#include "agent/drivers/kubernetes/kept_cache.hpp"
#include "agent/drivers/kubernetes/pod_driver.hpp"
#include "agent/drivers/kubernetes/pod_spec.hpp"
#include "agent/modes/mode.hpp"
#include "common/base/crypto.hpp"

namespace tbhub::agent {
namespace {

class SidecarMode final : public Mode {
 public:
  explicit SidecarMode(ModeContext context) : context_(std::move(context)) {}

  protocol::Hello hello() override {
    return {.info = {.capabilities = driver_.capabilities(),
                     .gateway_port = gateway_.port(),
                     .gateway_secret = gateway_secret_,
                     .gateway_fingerprint = certificate_->fingerprint()},
            .allocations = table_.unsubscribe_all()};
  }

  void receive(const protocol::MasterMessage& message) override {
    if (const auto* ended = std::get_if<protocol::Ended>(&message)) return driver_.handle(*ended);
    table_.handle(message);
  }

  /// The master would not repeat a `Reopen` that is lost with this link, because its own link lasts.
  void lose_link() override { gateway_.reopen_all(); }

 private:
  /// The board's container runs already, as a warm one does.
  NewAllocation begin(const protocol::MasterMessage& order) {
    const BoardFolder folder = kubernetes::sidecar_folder();
    return begin_board(
        boards_, std::get<protocol::Run>(order).spec,
        WarmContainer{folder.root.filename(), LauncherChannel(folder.control(), folder.board_socket())});
  }

  // The members are in the order in which they depend on each other.
  ModeContext context_;
  const Config& config_ = context_.config;
  kubernetes::PodDriver driver_;
  std::string gateway_secret_ = random_secret();
  std::shared_ptr<const http::Certificate> certificate_ = gateway_certificate(config_);
  Gateway gateway_{config_.gateway, gateway_secret_, certificate_};
  Path kept_folder_ = kubernetes::kept_cache_folder();
  std::optional<kubernetes::KeptCache> kept_ =
      kept_folder_.empty() ? std::nullopt
                           : std::make_optional<kubernetes::KeptCache>(kept_folder_, config_.id);
  Cache cache_{kept_ ? kept_->cache() : config_.state_dir / "cache", config_.cache_bytes,
               std::make_shared<SharedRclone>(config_.rclone, config_.state_dir / "rclone")};
  BoardContext boards_{driver_,
                       gateway_,
                       cache_,
                       config_.state_dir,
                       context_.send,
                       context_.feed(),
                       context_.visibility(),
                       kubernetes::sidecar_folder().beside_cache};
  AllocationTable table_{context_.send,
                         [this](const protocol::MasterMessage& order) { return begin(order); }};
};

}  // namespace

void make_pod_folders() {
  const BoardFolder folder = kubernetes::sidecar_folder();
  make_private_directory(folder.root);
  if (const Path kept = kubernetes::kept_cache_folder(); !kept.empty())
    kubernetes::prepare_kept_cache(kept, kubernetes::sidecar_allocation_id());
  make_readable_directory(folder.logs());
  const LauncherChannel launcher(folder.control(), folder.board_socket());
  kubernetes::PodDriver::make_output_pipe();
}

std::unique_ptr<Mode> make_sidecar_mode(ModeContext context) {
  return std::make_unique<SidecarMode>(std::move(context));
}

}  // namespace tbhub::agent
