// Ending the boards that are idle, or have run for too long.

#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {
namespace {

/// A question or its answer may be lost with a link.
constexpr Duration kAskAgainInterval = 5s;

}  // namespace

void Step::watch(Board& board) {
  check_idle(board);
  if (board.config.max_runtime > 0s) state_.reminders.insert({now_, Reminder::Kind::Expiry, board.id});
}

Time Step::idle_deadline(const Board& board) const {
  return std::max(board.last_activity, board.watched_since) + policy_.idle_timeout(board);
}

void Step::check_idle(Board& board) {
  const Allocation* allocation = board.routed();
  const Duration timeout = policy_.idle_timeout(board);
  if (allocation == nullptr || timeout == Duration::zero()) return;
  const Agent& agent = state_.agents.at(allocation->agent_id);
  if (const Time due = idle_deadline(board); due > now_) {
    state_.reminders.insert({due, Reminder::Kind::Idle, board.id});
  } else {
    // Other masters' requests are not known here, but all pass its gateway. No answer means no cull.
    if (agent.connected)
      outcome_.messages.emplace_back(agent.id, protocol::CloseIfIdle{allocation->id(), timeout.count()});
    state_.reminders.insert({now_ + kAskAgainInterval, Reminder::Kind::Idle, board.id});
  }
}

void Step::on(const event::FromAgent<protocol::Idleness>& idleness) {
  const protocol::Idleness& answer = idleness.message;
  const Allocation* allocation = find_allocation(idleness.agent_id, answer.allocation_id);
  if (allocation == nullptr) return;
  Board& board = state_.boards.at(allocation->task_id);
  if (allocation != board.routed()) return;
  if (answer.is_closed && idle_deadline(board) <= now_) {
    cull(board);
    return;
  }
  if (answer.is_closed) {
    outcome_.messages.emplace_back(idleness.agent_id, protocol::Reopen{answer.allocation_id});
  } else {
    const Duration idle = std::clamp(Duration(answer.idle_us), {}, policy_.idle_timeout(board));
    board.last_activity = std::max(board.last_activity, now_ - idle);
    outcome_.changed_tasks.insert(board.id);
  }
  check_idle(board);
}

void Step::cull(Board& board) {
  outcome_.milestones.push_back({Milestone::Kind::Culled});
  end_board(board, ExitReason::Idle, "idle for " + format_duration(policy_.idle_timeout(board)));
}

void Step::check_expiry(Board& board) {
  const Allocation* allocation = board.routed();
  if (allocation == nullptr) return;
  const Time due = allocation->ready_at.value_or(now_) + board.config.max_runtime - board.runtime;
  if (due > now_) {
    state_.reminders.insert({due, Reminder::Kind::Expiry, board.id});
  } else {
    end_board(board, ExitReason::Expired,
              "it has run for its max_runtime of " + format_duration(board.config.max_runtime));
  }
}

}  // namespace tbhub::master::scheduler
