#pragma once

#include "tests/sim/link.hpp"
#include "tests/sim/supervisor.hpp"

namespace tbhub::sim {

/// An agent's link, gateway and table of allocations, around the real lifecycle and the real reading of
/// orders.
class SimulatedAgent {
 public:
  struct Hooks {
    /// Gives the link its master's end, or returns false.
    std::function<bool(const std::string& agent_id, const std::shared_ptr<Link>&)> dial;
    /// The agent has dialled with another protocol version.
    std::function<void(const master::event::AgentAwaitsUpgrade&)> refused;
    std::function<void(const std::string& allocation_id)> gateway_closed;
  };

  SimulatedAgent(World& world, Facts& facts, std::string name, protocol::AgentInfo info, Hooks hooks);

  /// Returns whether a request is served. It must be for this instance, as each has a gateway of its own.
  bool serve(const std::string& instance, const std::string& allocation_id);
  void cut_link(Duration most_unnoticed);
  /// Kills the agent alone. Its machine's containers run on.
  void crash(Duration downtime);
  /// The masters refuse the agent's protocol version for that long.
  void await_upgrade(Duration duration);

  const std::string id;
  Machine machine;

 private:
  void restart();
  void connect();
  void lose_link();
  void receive(const protocol::MasterMessage& message);
  void close_if_idle(const protocol::CloseIfIdle& order);
  void pass_on(const std::string& allocation_id, const protocol::MasterMessage& message);
  [[nodiscard]] agent::Lifecycle begin(const protocol::MasterMessage& message);

  World& world_;
  protocol::AgentInfo info_;
  Hooks hooks_;
  Host host_;
  std::map<std::string, std::shared_ptr<Supervisor>> supervisors_;
  std::shared_ptr<Link> link_;
  std::int64_t epoch_ = 0;
  int crashes_ = 0;
  bool is_up_ = true;
  Time refused_until_;
};

}  // namespace tbhub::sim
