// What a change of users, workspaces or the config does to live tasks, and the stop of a whole cluster.

#include <utility>

#include "master/core/scheduler/board_culling.hpp"
#include "master/core/scheduler/board_lifecycle.hpp"
#include "master/core/scheduler/board_order.hpp"
#include "master/core/scheduler/handlers.hpp"
#include "master/core/scheduler/job_lifecycle.hpp"
#include "master/core/scheduler/job_order.hpp"

namespace tbhub::master::scheduler {
namespace {

std::vector<protocol::UnixAccount> linked_accounts(const Organisation& organisation) {
  std::vector<protocol::UnixAccount> accounts;
  for (const auto& [id, user] : organisation.users) {
    if (!user->account.empty()) accounts.push_back(user->account);
  }
  return accounts;
}

}  // namespace

void handle(Step& step, const event::OrganisationChanged& change) {
  const OrganisationPtr before = std::exchange(step.state.organisation, change.organisation);
  for (auto& [id, job] : step.state.jobs) {
    const UserPtr owner = change.organisation->user(job.owner_id);
    if (owner == before->user(job.owner_id)) continue;
    job.owner_name = owner->name;
    step.outcome.touched_tasks.insert(id);
    // Hours of training are not thrown away for a lesser change. A queued job is checked when placed.
    if (!owner->active) end_job(step, job, ExitReason::Killed, "its owner has been deactivated");
  }
  const bool accounts_have_changed =
      step.policy.has_accounts_by_name && linked_accounts(*before) != linked_accounts(*change.organisation);
  for (auto& [id, board] : step.state.boards) {
    const UserPtr owner = change.organisation->user(board.owner_id);
    const UserPtr old = before->user(board.owner_id);
    if (owner == old) {
      // Somebody else may have been linked to the account that has the name of the board's owner.
      if (accounts_have_changed && board.exit_reason == ExitReason::None) repeat_order(step, board);
      continue;
    }
    board.owner_name = owner->name;
    step.outcome.touched_tasks.insert(id);
    if (board.exit_reason != ExitReason::None || !end_unless_allowed(step, board, ExitReason::Idle)) continue;
    if (owner->account != old->account ||
        (owner->folder_name() != old->folder_name() &&
         (step.policy.has_accounts_by_name ||
          step.permissions_of(board).places() !=
              Permissions(step.policy, before, board.ownership()).places()))) {
      end_board(step, board, ExitReason::Idle, "its owner's rights have changed");
    } else {
      // The agent then asks again which experiments' folders the board may show.
      repeat_order(step, board);
    }
  }
}

void handle(Step& step, const event::PolicyChanged& change) {
  step.state.policy = *change.policy;
  // Both kinds of order carry the stores' credentials.
  for (const auto& [id, job] : step.state.jobs) {
    for (const Allocation& rank : job.allocations) {
      if (rank.holds_slot() && step.state.agents.at(rank.agent_id).connected) send_order(step, job, rank);
    }
  }
  for (auto& [id, board] : step.state.boards) {
    if (board.exit_reason != ExitReason::None || !end_unless_allowed(step, board, ExitReason::Idle)) continue;
    step.outcome.touched_tasks.insert(id);
    repeat_order(step, board);
    check_idle(step, board);
  }
}

void handle(Step& step, const event::SleepAll& sleep) {
  for (auto& [id, board] : step.state.boards) {
    if (board.exit_reason == ExitReason::None) end_board(step, board, ExitReason::Idle, sleep.why);
  }
  for (auto& [id, job] : step.state.jobs) end_job(step, job, ExitReason::Killed, sleep.why);
}

}  // namespace tbhub::master::scheduler
