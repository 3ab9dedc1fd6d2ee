#include "agent/drivers/kubernetes/pod.hpp"
#include "agent/drivers/kubernetes/pod_watch.hpp"
#include "agent/modes/mode.hpp"
#include "agent/sync/paths/inspector.hpp"
#include "agent/uploads/piece_writer.hpp"
#include "common/base/crypto.hpp"
#include "common/base/overloaded.hpp"
#include "common/http/authority.hpp"
#include "common/http/server.hpp"
#include "common/protocol/link.hpp"

namespace tbhub::agent {
namespace {

using kubernetes::Pod;

/// Kubernetes knows what fits, so the master is to hold nothing back.
constexpr std::int64_t kUnlimitedMemory = kGiB * kMiB;

class KubernetesMode final : public Mode {
 public:
  explicit KubernetesMode(ModeContext context) : context_(std::move(context)) {
    log::info("agent {} runs boards as pods, which reach it on port {}; pods adopted: {}", config_.id,
              server_.port(), table_.unsubscribe_all().size());
    is_first_list_done_ = true;
    server_.start([this](http::Request& request) { return route(request); }, {certificate_});
  }
  KubernetesMode(const KubernetesMode&) = delete;
  // The server calls the table, so it stops first.
  ~KubernetesMode() override { server_.stop(); }

  protocol::Hello hello() override {
    return {.info = {.capabilities = kubernetes::kPodCapabilities, .memory_bytes = kUnlimitedMemory},
            .allocations = table_.unsubscribe_all()};
  }

  void receive(const protocol::MasterMessage& message) override {
    std::visit(Overloaded{[this](const protocol::Measure& question) {
                            context_.send(protocol::Answer{question.request_id});
                          },
                          [this](const protocol::Stat& question) { check_paths(question); },
                          [](const protocol::RunJob& /*order*/) {},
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

  void lose_link() override {
    table_.unsubscribe_all();
    piece_writer_.drop_orders();
  }

 private:
  bool with_pod(const std::string& id, const std::function<void(Pod&)>& work) {
    return table_.with(id, work);
  }

  NewAllocation make_pod(const std::string& id, std::optional<kubernetes::PodStatus> status) {
    return make_pod_allocation(api_, pods_, context_.send, id, std::move(status));
  }

  void on_pod_changed(const std::string& id, const Json& object) {
    const kubernetes::PodStatus status = kubernetes::status_of_pod(object);
    const bool is_leaving = status.uid.empty() || status.is_being_deleted;
    // After the first list, nobody wants an unknown pod: Kubernetes made it after the agent gave up the
    // request.
    if (is_leaving || !table_.adopt(id, [&] { return make_pod(id, status); }, !is_first_list_done_))
      with_pod(id, [&status](Pod& pod) { pod.set_status(status); });
  }

  /// The agent cannot read as a linked account, and need not have the claims at all. In those cases it lets
  /// the path pass, and the pod's sidecar reports any problem.
  void check_paths(const protocol::Stat& question) {
    if (question.account.empty() && has_claims_) return inspector_.handle(question);
    context_.send(
        protocol::Answer{question.request_id, {question.paths.size(), {protocol::PathState::Folder}}});
  }

  /// A pod cannot be upgraded in place, so one of another protocol version is replaced.
  void check_version(const std::string& id, const http::Request& request) {
    const std::string_view version = request.headers.get(protocol::kVersionHeader);
    try {
      protocol::require_same_version(version);
    } catch (const Error&) {
      with_pod(id, [version](Pod& pod) { pod.refuse_sidecar(version); });
      throw;
    }
  }

  http::Action route(http::Request& request) {
    const std::string id(request.headers.get(protocol::kAgentIdHeader));
    if (!secrets_equal(request.bearer_token(), pods_.token_of(id)))
      throw Error(Code::PermissionDenied, "this port is for the agent's own pods");
    if (!with_pod(id, [](Pod& /*pod*/) {})) throw Error(Code::Unavailable, "the agent has no such board");
    check_version(id, request);
    if (request.path() == protocol::kFeedPath || request.path() == protocol::kVisibilityPath) {
      request.headers.set(protocol::kAllocationHeader, id);
      return http::Relay{
          std::make_shared<http::Upstream>(http::Upstream{context_.link.adopt_request(request)})};
    }
    const auto channel = std::make_shared<std::shared_ptr<http::Channel>>();
    return http::OpenChannel{
        {.opened = [channel](std::shared_ptr<http::Channel> opened) { *channel = std::move(opened); },
         .received =
             [this, id, channel](std::string_view text) {
               protocol::AgentMessage message = protocol::decode_agent_message(text);
               with_pod(id, [&](Pod& pod) { pod.receive_from_sidecar(*channel, std::move(message)); });
             },
         .closed =
             [this, id, channel](const std::string& /*reason*/) {
               with_pod(id, [&channel](Pod& pod) { pod.lose_sidecar(*channel); });
               channel->reset();
             }}};
  }

  // The members are in the order in which they depend on each other.
  ModeContext context_;
  const Config& config_ = context_.config;
  bool has_claims_ = std::ranges::all_of(config_.shared_roots, [](const Path& root) { return exists(root); });
  /// Pods pin the certificate, so it must be the same after a restart, also on an empty disk.
  std::shared_ptr<const http::Certificate> certificate_ =
      std::make_shared<http::Certificate>(http::derived_pair(context_.key));
  kubernetes::PodContext pods_{config_, context_.key, certificate_->fingerprint()};
  kubernetes::Api api_{config_.kubernetes, config_.state_dir / "kubernetes"};
  std::shared_ptr<SharedRclone> rclone_ =
      std::make_shared<SharedRclone>(config_.rclone, config_.state_dir / "rclone");
  Inspector inspector_{config_.state_dir, rclone_, context_.send};
  PieceWriter piece_writer_{{config_.state_dir, rclone_, context_.send, context_.batches()}};
  http::Server server_{{config_.gateway.host, config_.gateway.port}, 1};
  AllocationTable table_{context_.send, [this](const protocol::MasterMessage& order) {
                           return make_pod(*allocation_id_of(order), std::nullopt);
                         }};
  std::atomic<bool> is_first_list_done_ = false;
  kubernetes::PodWatch watch_{api_, pods_.owner(),
                              [this](const std::string& id, const Json& pod) { on_pod_changed(id, pod); }};
};

}  // namespace

std::unique_ptr<Mode> make_kubernetes_mode(ModeContext context) {
  return std::make_unique<KubernetesMode>(std::move(context));
}

}  // namespace tbhub::agent
