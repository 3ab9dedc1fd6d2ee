#pragma once

#include <condition_variable>
#include <thread>

#include "agent/drivers/kubernetes/api.hpp"
#include "agent/drivers/kubernetes/pod_spec.hpp"
#include "agent/drivers/kubernetes/pod_status.hpp"
#include "agent/allocation/log/reporter.hpp"

namespace tbhub::agent::kubernetes {

/// Takes one allocation through its pod's life on a thread of its own, and passes messages between the master
/// and the pod's sidecar. It stores nothing. Destroying it leaves the pod running. No other call blocks.
class Pod {
 public:
  /// With a status, it adopts that pod.
  Pod(Api& api, const PodContext& context, SendToMaster send, std::string id,
                std::optional<PodStatus> status);

  // From the master.
  void run(const protocol::Run& order);
  void stop(const protocol::Stop& order);
  void release();
  void pass_on(const protocol::MasterMessage& message);
  /// It reports nothing until the master's next order.
  /// The master has stored that many lines of the board's log.
  void confirm_logs(std::int64_t count);
  void lose_master();

  void observe(PodStatus status);

  // From the sidecar.
  void hear(const std::shared_ptr<http::Channel>& channel, protocol::AgentMessage message);
  void lose_sidecar(const std::shared_ptr<http::Channel>& channel);
  /// The sidecar speaks that other protocol version, so its allocation ends as a crashed one does.
  void refuse_sidecar(std::string_view version);

  [[nodiscard]] bool released() const { return released_; }
  [[nodiscard]] bool finished() const { return finished_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  // These are called with the mutex held.
  void subscribe(std::int64_t logs_received);
  void instruct_sidecar();
  void relay(protocol::Logs logs);
  void relay(const protocol::SourcesReport& report);
  void note(const std::string& text);
  /// Nothing while the pod is to go on.
  std::optional<protocol::Exit> judge(Time time);

  void work(const std::stop_token& stop);
  std::optional<protocol::Exit> see_through(Lock& lock, const std::stop_token& stop);
  /// Makes the pod and then its secret, as far as they are missing. The lock is let go meanwhile.
  void make_objects(Lock& lock, const std::stop_token& stop);
  bool remove_pod(const std::stop_token& stop);

  Api& api_;
  const PodContext& context_;
  SendToMaster send_;
  std::string id_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_news_ = false;
  std::optional<protocol::AllocationSpec> spec_;
  std::optional<PodStatus> status_;
  bool has_pod_ = false;
  bool has_secret_ = false;
  Time began_at_ = now();
  std::optional<Time> stop_at_;
  std::optional<Time> board_ended_at_;

  std::shared_ptr<http::Channel> sidecar_;
  protocol::GatewayAddress gateway_;
  /// When it was last known to be there, if it has been.
  std::optional<Time> sidecar_seen_at_;
  std::optional<protocol::Exit> sidecars_exit_;
  std::int64_t store_requests_ = -1;

  bool is_subscribed_ = false;
  /// How many lines of the log the master has been sent, and how many it has confirmed.
  std::int64_t log_position_ = 0;
  std::int64_t lines_stored_ = 0;
  std::string last_remark_;
  std::optional<protocol::Exit> exit_;
  std::atomic<bool> released_ = false;
  std::atomic<bool> finished_ = false;
  std::jthread thread_;
};

}  // namespace tbhub::agent::kubernetes
