#pragma once

#include "master/core/scheduler/state.hpp"

/// Which agent suits which board.
namespace tbhub::master::scheduler {

bool sees(const Agent& agent, const Source& source);
/// Whether the agent could ever run the board: its pool, its pin, its paths and its size.
bool suits(const Agent& agent, const Board& board);
bool has_free_slot(const Agent& agent, const Policy& policy);
bool has_memory_for(const Agent& agent, const Board& board);
/// Why a queued board is not placed, for its owner.
std::string wait_reason(const State& state, const Board& board);

/// What each owner's boards take of agents. It counts when first asked, so it is for one round of placement.
class Holdings {
 public:
  explicit Holdings(const State& state) : state_(state) {}

  /// An owner who has half of an agent's slots or memory gets none of the last tenth, so that another's
  /// board can start at once.
  bool leaves_room_for_others(const Agent& agent, const Board& board);
  /// Its boards have changed.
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
