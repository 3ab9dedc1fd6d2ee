#include "master/core/scheduler/board_lifecycle.hpp"

#include <array>
#include <utility>

#include "common/base/check.hpp"
#include "master/core/scheduler/board_order.hpp"
#include "master/core/scheduler/quotas.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::ExitCause;
using protocol::LogLevel;

constexpr int kMaxRestartsAfterCrash = 3;
constexpr Duration kFirstBackOff = 1s;
/// After a run this long, earlier crashes no longer count.
constexpr Duration kSteadyRun = 10min;

bool fits_quotas(Step& step, Board& board, std::int64_t memory) {
  try {
    require_quotas(step.state, board, memory, false);
    return true;
  } catch (const Error& error) {
    step.log(board, LogLevel::Warning, fmt::format("It cannot have more memory: {}", error.what()));
    return false;
  }
}

/// Ends a board that cannot run now, in such a way that the next visit tries again.
void sleep_until_next_visit(Step& step, Board& board, const std::string& cause) {
  end_board(step, board, ExitReason::Idle,
            fmt::format("it could not run on agent {}, and the next visit tries again: {}",
                        board.current().agent_id, cause));
  // Held requests would otherwise wake the board again at once, and never learn the cause.
  board.wake_refusal = Error(Code::Unavailable, "{}", board.exit_message);
  board.wake_refused_at = step.now;
}

}  // namespace

void start_board(Step& step, Board& board, std::string_view why) {
  const bool is_wake = board.exit_reason == ExitReason::Idle;
  if (!is_wake) board.runtime = {};
  board.exit_reason = ExitReason::None;
  board.exit_message.clear();
  board.ended_at.reset();
  board.crashes = 0;
  board.wake_refusal.reset();
  step.state.ledger.set_live(TaskKind::Board, board, true);
  queue_allocation(step, board, {}, is_wake);
  step.log(board, LogLevel::Info, why);
}

void queue_allocation(Step& step, Board& board, Duration delay, bool is_wake) {
  CHECK(board.allocations.empty() || !board.current().active());
  const int number = board.allocations.empty() ? 1 : board.current().number + 1;
  if (number > 1) {
    const bool failed = is_failure(board.current().exit_reason);
    board.last_agent_id = failed ? "" : board.current().agent_id;
    board.failed_agent_id = failed ? board.current().agent_id : "";
  }
  if (number > 1 && board.at_rest()) {
    step.outcome.retired.push_back(std::move(board.current()));
    board.allocations.pop_back();
  }
  const std::int64_t limit = step.policy.memory_limit(board);
  board.allocations.push_back({.task_id = board.id,
                               .number = number,
                               .memory_limit = limit,
                               .memory_reservation = step.policy.memory_reservation(limit),
                               .queued_at = step.now,
                               .not_before = step.now + delay,
                               .is_wake = is_wake});
  board.source_statuses.clear();
  step.outcome.changed_tasks.insert(board.id);
  if (!end_unless_allowed(step, board, ExitReason::Failed)) return;
  if (delay == Duration::zero()) {
    step.enqueue(position_of(board));
  } else {
    board.wait_reason = fmt::format("waiting {} after a crash", format_duration(delay));
    step.remind(step.now + delay, Reminder::Kind::BackOff, board.id);
  }
}

void stop_allocation(Step& step, Board& board, ExitReason reason, const std::string& message) {
  Allocation& allocation = board.current();
  if (!allocation.active()) return;
  allocation.exit_reason = reason;
  allocation.exit_message = message;
  step.outcome.changed_tasks.insert(board.id);
  if (allocation.state == AllocationState::Queued) {
    step.dequeue(board, position_of(board));
    end_allocation(step, board, allocation);
  } else {
    allocation.state = AllocationState::Terminating;
    send_order(step, board, allocation);
  }
}

void end_handover(Step& step, Board& board) {
  for (Allocation& allocation : board.allocations) {
    if (!std::exchange(allocation.hands_over, false)) continue;
    step.outcome.changed_tasks.insert(board.id);
    send_order(step, board, allocation);
  }
}

void end_allocation(Step& step, Board& board, Allocation& allocation) {
  if (allocation.holds_slot()) step.release(reservation_of(board, allocation));
  allocation.state = AllocationState::Terminated;
  allocation.hands_over = false;
  allocation.gateway = {};
  allocation.ended_at = step.now;
  if (allocation.ready_at &&
      !contains(std::array{ExitReason::Restarted, ExitReason::Killed, ExitReason::Expired},
                allocation.exit_reason)) {
    board.runtime += step.now - *allocation.ready_at;
    // The allocation's successor may be running already.
    if (board.config.max_runtime > 0s) step.remind(step.now, Reminder::Kind::Expiry, board.id);
  }
  step.outcome.changed_tasks.insert(board.id);
  if (&allocation != &board.current()) {
    step.outcome.retired.push_back(allocation);
    board.allocations.erase(board.allocations.begin() + (&allocation - board.allocations.data()));
  } else if (board.exit_reason != ExitReason::None) {
    board.ended_at = step.now;
  }
}

void abandon_allocation(Step& step, Board& board, Allocation& allocation, const std::string& why) {
  const bool wanted = allocation.active();
  if (wanted) {
    allocation.exit_reason = ExitReason::AgentLost;
    allocation.exit_message = fmt::format("agent {} {}", allocation.agent_id, why);
    step.log(board, LogLevel::Warning, fmt::format("Moving: {}", allocation.exit_message));
  }
  end_allocation(step, board, allocation);
  if (wanted) queue_allocation(step, board, {});
}

void handle_exit(Step& step, Board& board, const protocol::Exit& exit) {
  Allocation& allocation = board.current();
  CHECK(allocation.active() && allocation.holds_slot());
  const bool out_of_memory = exit.cause == ExitCause::OutOfMemory;
  allocation.exit_reason = out_of_memory ? ExitReason::OutOfMemory : ExitReason::Failed;
  allocation.exit_message = exit.message;
  step.outcome.milestones.push_back({Milestone::Kind::Failed});
  if (allocation.ready_at && step.now - *allocation.ready_at >= kSteadyRun) board.crashes = 0;
  end_allocation(step, board, allocation);

  if (board.routed() != nullptr) {
    step.log(board, LogLevel::Warning,
             fmt::format("It cannot move: {}; trying again in {}", first_line(exit.message),
                         format_duration(kMoveRetry)));
    queue_allocation(step, board, kMoveRetry);
    return;
  }
  if (out_of_memory) {
    const std::int64_t doubled = std::min(2 * allocation.memory_limit, step.policy.defaults.max_memory);
    if (board.raised_memory == 0 && doubled > allocation.memory_limit && fits_quotas(step, board, doubled)) {
      board.raised_memory = doubled;
      step.log(board, LogLevel::Warning,
               fmt::format("{}; trying once more with {}", first_line(exit.message), format_size(doubled)));
      queue_allocation(step, board, {});
      return;
    }
  } else if (exit.cause != ExitCause::StartFailed && board.crashes < kMaxRestartsAfterCrash) {
    const Duration delay = kFirstBackOff * (1 << board.crashes++);
    step.log(board, LogLevel::Warning,
             fmt::format("{}; starting it again in {}", first_line(exit.message), format_duration(delay)));
    queue_allocation(step, board, delay);
    return;
  }
  // A board that fails to wake has run before with the same config, so the board is not to blame.
  const bool is_agents_fault =
      exit.cause == ExitCause::AgentFault || (exit.cause == ExitCause::StartFailed && allocation.is_wake);
  if (is_agents_fault && step.policy.wake_on_request)
    return sleep_until_next_visit(step, board, exit.message);
  end_board(step, board, allocation.exit_reason, exit.message);
}

void end_board(Step& step, Board& board, ExitReason reason, const std::string& message) {
  board.exit_reason = reason;
  board.exit_message = message;
  step.state.ledger.set_live(TaskKind::Board, board, false);
  step.log(board, is_failure(reason) ? LogLevel::Error : LogLevel::Info,
           fmt::format("Ended: {}", first_line(message)));
  end_handover(step, board);
  stop_allocation(step, board, reason, message);
  if (board.at_rest()) board.ended_at = step.now;
}

bool end_unless_allowed(Step& step, Board& board, ExitReason reason) {
  try {
    step.permissions_of(board).require_board(board.sources, board.config);
    return true;
  } catch (const Error& error) {
    end_board(step, board, reason, error.what());
    return false;
  }
}

}  // namespace tbhub::master::scheduler
