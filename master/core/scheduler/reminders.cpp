// What happens as time passes.

#include "master/core/scheduler/agents.hpp"
#include "master/core/scheduler/board_culling.hpp"
#include "master/core/scheduler/board_draining.hpp"
#include "master/core/scheduler/board_lifecycle.hpp"
#include "master/core/scheduler/handlers.hpp"
#include "master/core/scheduler/job_captures.hpp"
#include "master/core/scheduler/job_lifecycle.hpp"

namespace tbhub::master::scheduler {
namespace {

/// A tick leaves further reminders to the next, so that its commit stays short.
constexpr std::size_t kMaxRowsPerTick = 2000;

void act_on(Step& step, const Reminder& reminder) {
  using enum Reminder::Kind;
  if (reminder.kind == AgentLost || reminder.kind == Drain) {
    const auto found = step.state.agents.find(reminder.id);
    if (found == step.state.agents.end()) return;
    Agent& agent = found->second;
    if (reminder.kind == Drain) {
      drain(step, agent);
    } else {
      check_absence(step, agent);
    }
  } else if (Job* job = step.find_job(reminder.id)) {
    check_capture_deadline(step, *job);
    check_job_deadline(step, *job);
  } else if (Board* board = step.find_board(reminder.id)) {
    const Allocation& allocation = board->current();
    if (reminder.kind == Idle) {
      check_idle(step, *board);
    } else if (reminder.kind == Expiry) {
      check_expiry(step, *board);
    } else if (allocation.state == AllocationState::Queued && allocation.not_before <= step.now &&
               end_unless_allowed(step, *board, ExitReason::Failed)) {
      step.enqueue(position_of(*board));
    }
  }
}

}  // namespace

void handle(Step& step, const event::Tick& tick) {
  for (const auto& [id, time] : tick.activity) {
    Board* board = step.find_board(id);
    if (board != nullptr) board->last_activity = std::max(board->last_activity, time);
  }
  const std::size_t most_rows = step.outcome.changed_tasks.size() + kMaxRowsPerTick;
  while (!step.state.reminders.empty() && step.state.reminders.begin()->due <= step.now &&
         step.outcome.changed_tasks.size() < most_rows)
    act_on(step, step.state.reminders.extract(step.state.reminders.begin()).value());
}

}  // namespace tbhub::master::scheduler
