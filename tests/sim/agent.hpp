#pragma once

#include "tests/sim/link.hpp"

namespace tbhub::sim {

/// A model of an agent: it answers each message as the real runner does.
class AgentModel {
 public:
  struct Container {
    protocol::Phase phase = protocol::Phase::Pulling;
    protocol::Exit exit;
    bool is_stopping = false;
    bool is_released = false;
    bool is_closed = false;
    Time used_at;
    std::int64_t lines = 0;
    /// Set while the master wants to hear of it.
    std::optional<std::int64_t> lines_sent;
  };
  /// Gives the link its master's end, or returns false.
  using Dial = std::function<bool(const std::string& agent_id, const std::shared_ptr<Link>&)>;

  AgentModel(World& world, std::string name, Dial dial);

  /// Whether a request for the allocation is served.
  bool serve(const std::string& allocation_id);
  void cut_link();
  /// Its containers outlive it, unless its machine goes down too.
  void crash(Duration downtime, bool with_machine);
  void crash_a_board();

  std::string id;
  std::map<std::string, Container> containers;
  /// Those that were closed as idle, and then opened again with the link's end.
  Strings reopened;

 private:
  void connect();
  void lose_link();
  void handle(const protocol::MasterMessage& message);
  void run(const protocol::Run& order);
  void stop(const std::string& allocation_id);
  /// After a while, unless it has been stopped.
  void advance(const std::string& allocation_id);
  void end(const std::string& allocation_id, protocol::ExitCause cause);
  void report(const std::string& allocation_id);

  World& world_;
  Dial dial_;
  std::shared_ptr<Link> link_;
  std::int64_t epoch_ = 0;
  Time down_until_;
};

}  // namespace tbhub::sim
