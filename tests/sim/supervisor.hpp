#pragma once

#include <deque>

#include "agent/allocation/lifecycle/lifecycle.hpp"
#include "tests/sim/machine.hpp"

namespace tbhub::sim {

/// A board's place in its agent's gateway.
struct Entrance {
  Time used_at;
  bool is_closed = false;
};

/// What a supervisor uses of its agent.
struct Host {
  World& world;
  Facts& facts;
  Machine& machine;
  std::function<void(const protocol::AgentMessage&)> send;
  /// Kills the agent, and destroys its supervisors.
  std::function<void()> crash;
  /// By allocation.
  std::map<std::string, Entrance> gateway;
};

/// Carries out the actions of the agent's real lifecycle on a fake machine. It decides nothing itself. Each
/// action takes time and may fail, and the agent may die after any of them.
class Supervisor : public std::enable_shared_from_this<Supervisor> {
 public:
  Supervisor(Host& host, std::string id, agent::Kind kind, agent::Lifecycle lifecycle);

  void tell(const agent::Event& event);
  void receive(const protocol::MasterMessage& message);
  /// Tells the lifecycle what has become of the container, if that is being watched.
  void look_at_container();
  /// Reports nothing more until the master's next order.
  void unsubscribe() { is_subscribed_ = false; }

  [[nodiscard]] bool is_released() const { return orders_.is_released; }
  [[nodiscard]] bool is_finished() const { return lifecycle_.stage() == agent::Lifecycle::Stage::Finished; }

 private:
  /// The work is dropped if the agent dies first.
  void later(Duration delay, std::function<void()> work);
  void schedule_next_action();
  void run_next_action();
  [[nodiscard]] std::optional<agent::event::Failed> draw_failure(const agent::Action& action);
  void perform(const agent::Action& action);
  /// Makes the watch fail, or find that the allocation cannot go on.
  void break_later();

  void subscribe(std::int64_t logs_received);
  void set_report(const agent::action::Report& report);
  /// Sends log lines one at a time, and a report once the lines before it are stored.
  void send_what_is_due();
  void trace_capture(int capture_id);

  Host& host_;
  std::string id_;
  agent::Kind kind_;
  agent::Lifecycle lifecycle_;
  agent::Orders orders_;
  std::deque<agent::Action> batch_;
  Time tick_due_ = Time::max();
  bool is_watching_ = false;

  protocol::Report report_;
  bool is_subscribed_ = false;
  bool is_report_due_ = false;
  std::int64_t lines_sent_ = 0;
  std::int64_t lines_stored_ = 0;
  int capture_id_ = 0;
};

}  // namespace tbhub::sim
