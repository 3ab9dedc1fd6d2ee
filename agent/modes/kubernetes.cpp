#include <map>

#include "agent/modes/mode.hpp"
#include "agent/drivers/kubernetes/pod.hpp"
#include "agent/drivers/kubernetes/pod_watch.hpp"
#include "agent/sync/paths/inspector.hpp"
#include "common/base/crypto.hpp"
#include "common/base/overloaded.hpp"
#include "common/http/authority.hpp"
#include "common/http/server.hpp"
#include "common/protocol/link.hpp"

namespace tbhub::agent {
namespace {

using kubernetes::Pod;

/// Kubernetes knows what fits, so the master is to hold nothing back.
constexpr std::int64_t kBoundlessMemory = kGiB * kMiB;

class KubernetesWorker final : public Mode {
 public:
  explicit KubernetesWorker(ModeContext context) : context_(std::move(context)) {
    log::info("agent {} runs boards as pods, which reach it on port {}; pods adopted: {}", config_.id,
              server_.port(), held().size());
    has_listed_ = true;
    server_.start([this](http::Request& request) { return route(request); }, {certificate_});
  }
  KubernetesWorker(const KubernetesWorker&) = delete;
  ~KubernetesWorker() override { server_.stop(); }  // before the supervisors, which it calls

  protocol::Hello hello() override {
    return {.info = {.memory_bytes = kBoundlessMemory}, .allocations = held()};
  }

  void receive(const protocol::MasterMessage& message) override {
    const auto pass_on = [&](const auto& order) {
      if constexpr (requires { inspector_.handle(order); }) {
        inspector_.handle(order);
      } else if constexpr (requires { order.allocation_id; }) {
        with(order.allocation_id, [&message](Pod& pod) { pod.pass_on(message); });
      }
    };
    std::visit(
        Overloaded{
            [this](const protocol::Run& order) { run(order); },
            [this](const protocol::Stop& order) {
              if (!with(order.allocation_id, [&order](Pod& pod) { pod.stop(order); }))
                context_.send(protocol::Report{order.allocation_id, protocol::Phase::Exited});
            },
            [this](const protocol::Release& order) { with(order.allocation_id, &Pod::release); },
            [this](const protocol::LogsStored& news) {
              with(news.allocation_id, [&news](Pod& pod) { pod.confirm_logs(news.count); });
            },
            [this](const protocol::Measure& question) {
              context_.send(protocol::Answer{question.request_id});
            },
            [this](const protocol::Stat& question) { check_paths(question); }, pass_on},
        message);
  }

  void lost() override {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, pod] : pods_) pod->lose_master();
  }

 private:
  Strings held() {
    const std::lock_guard lock(mutex_);
    Strings ids;
    for (const auto& [id, pod] : pods_) {
      if (!pod->released()) ids.push_back(id);
    }
    return ids;
  }

  /// Returns whether there is one.
  bool with(const std::string& id, const std::function<void(Pod&)>& work) {
    const std::lock_guard lock(mutex_);
    const auto found = pods_.find(id);
    if (found != pods_.end()) work(*found->second);
    return found != pods_.end();
  }

  void run(const protocol::Run& order) {
    const std::string& id = order.spec.id;
    if (!protocol::is_valid_name(id)) throw Error(Code::InvalidArgument, "{} is no allocation ID", quote(id));
    const std::lock_guard lock(mutex_);
    std::erase_if(pods_, [](const auto& entry) { return entry.second->finished(); });
    if (!pods_.contains(id))
      pods_[id] = std::make_unique<Pod>(api_, terms_, context_.send, id, std::nullopt);
    pods_[id]->run(order);
  }

  void observe(const std::string& id, const Json& pod) {
    kubernetes::PodStatus status = kubernetes::status_of_pod(pod);
    const bool is_leaving = status.uid.empty() || status.is_being_deleted;
    const std::lock_guard lock(mutex_);
    if (const auto found = pods_.find(id); found != pods_.end() && !found->second->finished()) {
      found->second->observe(std::move(status));
    } else if (!is_leaving) {
      pods_[id] = std::make_unique<Pod>(api_, terms_, context_.send, id, std::move(status));
      // Nobody asked for it: it was made after its making had been given up.
      if (has_listed_) pods_[id]->release();
    }
  }

  /// The agent cannot read as a linked account, and need not have the claims at all. Then the pod will tell.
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
      with(id, [version](Pod& pod) { pod.refuse_sidecar(version); });
      throw;
    }
  }

  http::Action route(http::Request& request) {
    const std::string id(request.headers.get(protocol::kAgentIdHeader));
    if (!secrets_equal(request.bearer_token(), terms_.token_of(id)))
      throw Error(Code::PermissionDenied, "this port is for the agent's own pods");
    if (!with(id, [](Pod& /*pod*/) {}))
      throw Error(Code::Unavailable, "the agent has no such board");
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
               with(id, [&](Pod& pod) { pod.hear(*channel, std::move(message)); });
             },
         .closed =
             [this, id, channel](const std::string& /*reason*/) {
               with(id, [&channel](Pod& pod) { pod.lose_sidecar(*channel); });
               channel->reset();
             }}};
  }

  // In the order that they depend on each other.
  ModeContext context_;
  const Config& config_ = context_.config;
  bool has_claims_ = std::ranges::all_of(config_.shared_roots, [](const Path& root) { return exists(root); });
  /// Pods pin it, so it must be the same after a restart, also on an empty disk.
  std::shared_ptr<const http::Certificate> certificate_ =
      std::make_shared<http::Certificate>(http::derived_pair(context_.key));
  kubernetes::PodContext terms_{config_, context_.key, certificate_->fingerprint()};
  kubernetes::Api api_{config_.kubernetes, config_.state_dir / "kubernetes"};
  Inspector inspector_{config_.state_dir,
                       std::make_shared<SharedRclone>(config_.rclone, config_.state_dir / "rclone"),
                       context_.send};
  http::Server server_{{config_.gateway.host, config_.gateway.port}, 1};
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Pod>> pods_;
  std::atomic<bool> has_listed_ = false;
  kubernetes::PodWatch watch_{api_, terms_.owner(),
                              [this](const std::string& id, const Json& pod) { observe(id, pod); }};
};

}  // namespace

std::unique_ptr<Mode> make_kubernetes_worker(ModeContext context) {
  return std::make_unique<KubernetesWorker>(std::move(context));
}

}  // namespace tbhub::agent
