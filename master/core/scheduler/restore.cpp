// Building a new leader's state from the stored rows.

#include "master/core/scheduler/board_culling.hpp"
#include "master/core/scheduler/board_lifecycle.hpp"
#include "master/core/scheduler/scheduler.hpp"

namespace tbhub::master::scheduler {
namespace {

template <class BoardOrJob>
void restore_task(Step& step, TaskKind kind, BoardOrJob& task) {
  if (const UserPtr owner = step.state.organisation->user(task.owner_id)) task.owner_name = owner->name;
  if (is_live(task)) step.state.ledger.set_live(kind, task, true);
  for (const Allocation& allocation : task.allocations) {
    if (allocation.holds_slot())
      step.state.ledger.reserve(step.state.agents.at(allocation.agent_id), reservation_of(task, allocation));
  }
}

void restore_board(Step& step, Board& board) {
  step.state.boards_by_fingerprint.emplace(board.fingerprint, board.id);
  for (const LaunchKey& one : board.launch_keys) step.state.boards_by_launch_key[one.key] = board.id;
  restore_task(step, TaskKind::Board, board);
  // The last leader's clock may have been ahead of this one's.
  board.last_activity = std::min(board.last_activity, step.now);
  if (board.current().state == AllocationState::Queued) {
    board.current().not_before = std::min(board.current().not_before, step.now + kMoveRetry);
    step.remind(board.current().not_before, Reminder::Kind::BackOff, board.id);
  }
  if (board.routed() != nullptr) {
    // Viewers may have been shut out for as long as there was no leader, so the idle clock starts again.
    board.watched_since = step.now;
    schedule_culling(step, board);
  }
}

void restore_job(Step& step, Job& job) {
  restore_task(step, TaskKind::Job, job);
  if (job.state() == JobState::Queued) step.state.ledger.enqueue(position_of(job));
  if (is_live(job)) step.remind(step.now, Reminder::Kind::JobDeadline, job.id);
}

}  // namespace

State restore(Policy policy, OrganisationPtr organisation, std::vector<Board> boards,
              std::vector<Agent> agents, Time now, std::vector<Job> jobs) {
  State state{.policy = std::move(policy), .organisation = std::move(organisation)};
  for (Agent& agent : agents) {
    agent.connected = false;
    agent.disconnected_at = now;
    const Duration wait = state.policy.pool(agent.info.pool).agent_reconnect_wait;
    state.reminders.insert({now + wait, Reminder::Kind::AgentLost, agent.id});
    state.agents.emplace(agent.id, std::move(agent));
  }
  Outcome unused;
  Step step(state, now, unused);
  for (Board& board : boards)
    restore_board(step, state.boards.emplace(board.id, std::move(board)).first->second);
  for (Job& job : jobs) restore_job(step, state.jobs.emplace(job.id, std::move(job)).first->second);
  return state;
}

}  // namespace tbhub::master::scheduler
