#include "master/core/scheduler/board_culling.hpp"

#include "master/core/scheduler/board_lifecycle.hpp"
#include "master/core/scheduler/handlers.hpp"

namespace tbhub::master::scheduler {
namespace {

/// A question or its answer may be lost with a link.
constexpr Duration kAskAgainInterval = 5s;

/// When the board will have been idle for long enough, as far as this master knows.
Time idle_deadline(const Step& step, const Board& board) {
  return std::max(board.last_activity, board.watched_since) + step.policy.idle_timeout(board);
}

void cull(Step& step, Board& board) {
  step.outcome.milestones.push_back({Milestone::Kind::Culled});
  end_board(step, board, ExitReason::Idle, "idle for " + format_duration(step.policy.idle_timeout(board)));
}

}  // namespace

void schedule_culling(Step& step, Board& board) {
  check_idle(step, board);
  if (board.config.max_runtime > 0s) step.remind(step.now, Reminder::Kind::Expiry, board.id);
}

void check_idle(Step& step, Board& board) {
  const Allocation* allocation = board.routed();
  const Duration timeout = step.policy.idle_timeout(board);
  if (allocation == nullptr || timeout == Duration::zero()) return;
  const Agent& agent = step.state.agents.at(allocation->agent_id);
  if (const Time due = idle_deadline(step, board); due > step.now) {
    step.remind(due, Reminder::Kind::Idle, board.id);
  } else {
    // Other masters' requests are not known here, but all pass the board's gateway. No answer means no cull.
    if (agent.connected) step.send(agent.id, protocol::CloseIfIdle{allocation->id(), timeout.count()});
    step.remind(step.now + kAskAgainInterval, Reminder::Kind::Idle, board.id);
  }
}

void handle(Step& step, const event::FromAgent<protocol::Idleness>& idleness) {
  const protocol::Idleness& answer = idleness.message;
  const Placed placed = step.find_placed(idleness.agent_id, answer.allocation_id);
  if (placed.board == nullptr || placed.allocation != placed.board->routed()) return;
  Board& board = *placed.board;
  if (answer.is_closed && idle_deadline(step, board) <= step.now) {
    cull(step, board);
    return;
  }
  if (answer.is_closed) {
    step.send(idleness.agent_id, protocol::Reopen{answer.allocation_id});
  } else {
    const Duration idle = std::clamp(Duration(answer.idle_us), {}, step.policy.idle_timeout(board));
    board.last_activity = std::max(board.last_activity, step.now - idle);
    step.outcome.changed_tasks.insert(board.id);
  }
  check_idle(step, board);
}

void reopen_gateway(Step& step, Board& board) {
  const Allocation& allocation = *board.routed();
  step.send(allocation.agent_id, protocol::Reopen{allocation.id()});
  // An answer that the gateway has closed may be on its way over the new link, and must not count any more.
  if (idle_deadline(step, board) <= step.now) board.watched_since = step.now;
}

void check_expiry(Step& step, Board& board) {
  const Allocation* allocation = board.routed();
  if (allocation == nullptr) return;
  const Time due = allocation->ready_at.value_or(step.now) + board.config.max_runtime - board.runtime;
  if (due > step.now) {
    step.remind(due, Reminder::Kind::Expiry, board.id);
  } else {
    end_board(step, board, ExitReason::Expired,
              "it has run for its max_runtime of " + format_duration(board.config.max_runtime));
  }
}

}  // namespace tbhub::master::scheduler
