#pragma once

#include <deque>

#include "tests/sim/agent.hpp"
#include "tests/sim/master.hpp"

namespace tbhub::sim {

/// The users have the IDs 1 to this. The first is an admin, and all are editors of the shared workspace.
constexpr int kUsers = 3;
constexpr int kSharedWorkspaceId = 2;
constexpr int kSlotsPerAgent = 4;
/// Every agent sees the first folder, and has one of its own at the second path.
constexpr const char* kSharedRoot = "/shared";
constexpr const char* kLocalRoot = "/local";

/// Up to three masters, their database and three agents, with quotas that the seed chooses. Every commit and
/// every command is checked against the promises.
struct Site {
  explicit Site(World& own_world);

  /// Sends the event to a master that believes that it leads.
  void ask(master::event::Event event, const SimulatedMaster::Done& done = {});
  /// Sends the event to every master that believes so.
  void announce(const master::event::Event& event);
  /// A viewer's request through any master. It wakes the board if it is not served.
  void view(const std::string& board_id);
  /// A random user, in their own workspace or the shared one.
  master::Task new_task(std::string id);

  World& world;
  Settings settings;
  Facts facts;
  Database database;
  std::deque<SimulatedMaster> masters;
  std::deque<SimulatedAgent> agents;
  std::function<void()> after_commit;
  std::function<void(const std::string& board_id)> on_gateway_closed;
};

}  // namespace tbhub::sim
