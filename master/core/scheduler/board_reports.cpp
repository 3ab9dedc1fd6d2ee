#include "master/core/scheduler/board_reports.hpp"

#include "master/core/scheduler/board_culling.hpp"
#include "master/core/scheduler/board_lifecycle.hpp"
#include "master/core/scheduler/board_order.hpp"
#include "master/core/scheduler/handlers.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::LogLevel;
using protocol::Phase;

AllocationState state_in(Phase phase) {
  if (phase == Phase::Running) return AllocationState::Running;
  return phase == Phase::Starting ? AllocationState::Starting : AllocationState::Pulling;
}

}  // namespace

void handle_report(Step& step, Board& board, Allocation& allocation, const protocol::Report& report) {
  if (report.phase == Phase::Exited) {
    if (allocation.active()) {
      handle_exit(step, board, report.exit);
    } else {
      end_allocation(step, board, allocation);
    }
  } else if (state_in(report.phase) > allocation.state) {
    allocation.state = state_in(report.phase);
    step.outcome.changed_tasks.insert(board.id);
    if (allocation.state == AllocationState::Running) {
      allocation.ready_at = board.watched_since = step.now;
      allocation.gateway = report.gateway;
      const Milestone::Kind again = allocation.is_wake ? Milestone::Kind::Woken : Milestone::Kind::Restarted;
      step.outcome.milestones.push_back(
          {allocation.number == 1 ? Milestone::Kind::Launched : again, step.now - allocation.queued_at});
      step.log(board, LogLevel::Info, "Ready");
      end_handover(step, board);
      schedule_culling(step, board);
    }
  }
}

void rejoin_boards(Step& step, const Agent& agent, const Strings& held) {
  for (const std::string& id : std::set(agent.board_allocation_ids)) {
    const Placed placed = step.placed_on(agent, id);
    Board& board = *placed.board;
    const Allocation& allocation = *placed.allocation;
    step.outcome.touched_tasks.insert(board.id);
    const bool is_gone = allocation.state != AllocationState::Pulling && !contains(held, id);
    const bool is_wanted = allocation.active() || allocation.hands_over;
    if (allocation.active() && is_gone) {
      handle_exit(step, board,
                  {protocol::ExitCause::Crashed, fmt::format("agent {} came back without it", agent.id)});
    } else if (allocation.hands_over && is_gone) {
      end_handover(step, board);
    } else if (!is_wanted || end_unless_allowed(step, board, ExitReason::Idle)) {
      send_order(step, board, allocation);
      if (&allocation == board.routed()) reopen_gateway(step, board);
    }
  }
}

void handle(Step& step, event::FromAgent<protocol::SourcesReport>& report) {
  const Placed placed = step.find_placed(report.agent_id, report.message.allocation_id);
  if (placed.board == nullptr || !placed.allocation->active()) return;
  placed.board->source_statuses = std::move(report.message.sources);
  step.outcome.touched_tasks.insert(placed.board->id);
}

}  // namespace tbhub::master::scheduler
