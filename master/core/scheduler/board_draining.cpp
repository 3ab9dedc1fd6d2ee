// Moving boards off an agent: the new allocation serves before the old one stops.

#include <utility>

#include "master/core/scheduler/board_fit.hpp"
#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {
namespace {

/// Until the last board has gone, as room may come up or a board become ready.
constexpr std::chrono::seconds kDrainInterval{1};

}  // namespace

void Step::drain(Agent& agent) {
  if (!agent.draining || agent.allocation_ids.empty()) return;
  // On a grid, so that reminders from several causes become one.
  state_.reminders.insert(
      {std::chrono::floor<std::chrono::seconds>(now_) + kDrainInterval, Reminder::Kind::Drain, agent.id});
  if (!agent.connected) return;
  for (const std::string& id : std::set(agent.allocation_ids)) {
    Allocation& allocation = *find_allocation(agent.id, id);
    Board& board = state_.boards.at(allocation.task_id);
    Holdings holdings(state_);
    const auto has_room = [&](const auto& entry) {
      const Agent& other = entry.second;
      return other.connected && other.enabled && suits(other, board) && has_free_slot(other, policy_) &&
             has_memory_for(other, board) && holdings.leaves_room_for_others(other, board);
    };
    if (allocation.state != AllocationState::Running || std::ranges::none_of(state_.agents, has_room))
      continue;
    allocation.state = AllocationState::Terminating;
    allocation.hands_over = true;
    allocation.exit_reason = ExitReason::Moved;
    allocation.exit_message = fmt::format("agent {} is draining", agent.id);
    log(board, protocol::LogLevel::Info, "Moving: " + allocation.exit_message);
    allocate(board, {});
    place_in(board.config.pool);
  }
}

void Step::end_handover(Board& board) {
  for (Allocation& allocation : board.allocations) {
    if (!std::exchange(allocation.hands_over, false)) continue;
    outcome_.changed_tasks.insert(board.id);
    instruct(board, allocation);
  }
}

}  // namespace tbhub::master::scheduler
