#pragma once

#include "agent/allocation/table.hpp"
#include "agent/drivers/kubernetes/api.hpp"
#include "agent/drivers/kubernetes/pod_spec.hpp"
#include "agent/drivers/kubernetes/pod_status.hpp"

namespace tbhub::agent::kubernetes {

/// Begins a board as a pod or, given a status, adopts that pod.
NewAllocation make_pod_allocation(Api& api, const PodContext& context, SendToMaster send, std::string id,
                                  std::optional<PodStatus> status);

/// A board's pod, as the Kubernetes agent sees it. The pod's sidecar runs the board's own lifecycle, so this
/// workload only keeps the pod in being, and passes messages between the master and the sidecar. It stores
/// nothing, because the pod is the record.
class Pod final : public Workload {
 public:
  Pod(Api& api, const PodContext& context, SendToMaster send, std::string id,
      std::optional<PodStatus> status);

  void handle(const protocol::MasterMessage& message) override;
  void unsubscribe() override;
  std::optional<Event> perform(const Action& action, const Interrupts& interrupts) override;
  Observation observe(const Interrupts& interrupts) override;

  // Any thread may call these, and none blocks.
  void set_status(PodStatus status);
  void receive_from_sidecar(const std::shared_ptr<http::Channel>& channel, protocol::AgentMessage message);
  void lose_sidecar(const std::shared_ptr<http::Channel>& channel);
  /// Ends the allocation as crashed, because its sidecar speaks `version` of the protocol and the agent
  /// another.
  void refuse_sidecar(std::string_view version);

 private:
  void subscribe(std::int64_t logs_received) REQUIRES(mutex_);
  void instruct_sidecar() REQUIRES(mutex_);
  void send_to_sidecar(const protocol::MasterMessage& message) REQUIRES(mutex_);
  void relay_logs(protocol::Logs logs) REQUIRES(mutex_);
  void relay_sources(const protocol::SourcesReport& report) REQUIRES(mutex_);
  void log_remark(const std::string& text) REQUIRES(mutex_);
  /// Returns why the pod must end, if it must.
  std::optional<protocol::Exit> find_failure(Time time) REQUIRES(mutex_);
  /// Creates the pod and then its secret, as far as they are missing.
  void create_objects(const std::stop_token& stop);
  void report_exit(const protocol::Exit& exit, const std::stop_token& stop);

  Api& api_;
  const PodContext& context_;
  SendToMaster send_;
  std::string id_;
  Time began_at_ = now();

  Mutex mutex_;
  std::optional<protocol::AllocationSpec> spec_ GUARDED_BY(mutex_);
  std::optional<PodStatus> status_ GUARDED_BY(mutex_);
  bool has_pod_ GUARDED_BY(mutex_);
  bool has_secret_ GUARDED_BY(mutex_) = false;
  bool is_stopping_ GUARDED_BY(mutex_) = false;
  std::optional<Time> board_ended_at_ GUARDED_BY(mutex_);

  std::shared_ptr<http::Channel> sidecar_ GUARDED_BY(mutex_);
  protocol::GatewayAddress gateway_ GUARDED_BY(mutex_);
  /// When the sidecar was last known to be there, if it has been.
  std::optional<Time> sidecar_seen_at_ GUARDED_BY(mutex_);
  std::optional<protocol::Exit> reported_exit_ GUARDED_BY(mutex_);
  std::int64_t store_requests_ GUARDED_BY(mutex_) = -1;

  bool is_subscribed_ GUARDED_BY(mutex_) = false;
  /// How many lines of the log the master has been sent, and how many it has confirmed.
  std::int64_t log_position_ GUARDED_BY(mutex_) = 0;
  std::int64_t lines_stored_ GUARDED_BY(mutex_) = 0;
  Condition log_progress_;
  std::string last_remark_ GUARDED_BY(mutex_);
  std::optional<protocol::Exit> exit_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent::kubernetes
