#pragma once

#include "master/core/scheduler/state.hpp"

/// Which agent suits which board.
namespace tbhub::master::scheduler {

/// Whether the agent could ever run the board, given the board's pool, pinned agent, paths and size.
bool suits(const Agent& agent, const Board& board);
bool has_free_slot(const Agent& agent, const Policy& policy);
bool has_memory_for(const Agent& agent, const Board& board);
/// Why a queued board is not placed, in words for its owner.
std::string wait_reason(const State& state, const Board& board);

/// What each owner's boards take of agents. An agent is counted when it is first asked about, so an object
/// serves for one round of placement only.
class OwnerShares {
 public:
  explicit OwnerShares(const State& state) : state_(state) {}

  /// An owner who has half of an agent's slots or memory gets none of the last tenth, so that another's
  /// board can start at once.
  bool leaves_room_for_others(const Agent& agent, const Board& board);
  /// Call this when the agent's boards have changed.
  void forget(const Agent& agent) { by_agent_.erase(&agent); }

 private:
  struct Held {
    std::int64_t slots = 0;
    std::int64_t memory = 0;
  };

  const State& state_;
  /// By owner.
  std::map<const Agent*, std::map<int, Held>> by_agent_;
};

}  // namespace tbhub::master::scheduler
