#include "master/core/scheduler/board_draining.hpp"

#include "master/core/scheduler/board_fit.hpp"
#include "master/core/scheduler/board_lifecycle.hpp"
#include "master/core/scheduler/board_placement.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::LogLevel;

/// A drain is retried until the last board has gone, as room may come up or a board become ready.
constexpr std::chrono::seconds kDrainInterval{1};

}  // namespace

void drain(Step& step, Agent& agent) {
  if (!agent.draining || agent.board_allocation_ids.empty()) return;
  // The time is rounded, so that reminders from several causes become one.
  step.remind(std::chrono::floor<std::chrono::seconds>(step.now) + kDrainInterval, Reminder::Kind::Drain,
              agent.id);
  if (!agent.connected) return;
  for (const std::string& id : std::set(agent.board_allocation_ids)) {
    const Placed placed = step.placed_on(agent, id);
    Allocation& allocation = *placed.allocation;
    Board& board = *placed.board;
    OwnerShares shares(step.state);
    const auto has_room = [&](const auto& entry) {
      const Agent& other = entry.second;
      return other.connected && other.enabled && suits(other, board) && has_free_slot(other, step.policy) &&
             has_memory_for(other, board) && shares.leaves_room_for_others(other, board);
    };
    if (allocation.state != AllocationState::Running || std::ranges::none_of(step.state.agents, has_room))
      continue;
    allocation.state = AllocationState::Terminating;
    allocation.hands_over = true;
    allocation.exit_reason = ExitReason::Moved;
    allocation.exit_message = fmt::format("agent {} is draining", agent.id);
    step.log(board, LogLevel::Info, "Moving: " + allocation.exit_message);
    queue_allocation(step, board, {});
    place_boards(step, board.config.pool);
  }
}

}  // namespace tbhub::master::scheduler
