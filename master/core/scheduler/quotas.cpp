// Whether a task may run: the operator's rules, and the quotas.

#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {
namespace {

constexpr std::size_t kMaxNamedBoards = 10;

/// A quota, and the boards that count against it.
struct Budget {
  std::string holder;
  std::string_view key_ending;
  Quota quota;
  std::int64_t memory_of_jobs = 0;
  std::vector<const Board*> boards;
};

/// Names only what those who can see `board` can see too, unless its owner asks.
std::string names_in(const Budget& budget, const Board& board, bool owner_asks, bool with_memory) {
  Strings names;
  for (const Board* other : budget.boards) {
    const bool may_name =
        owner_asks || board.workspace_id == kDefaultWorkspaceId || other->workspace_id == board.workspace_id;
    if (!may_name || names.size() == kMaxNamedBoards) continue;
    names.push_back(fmt::format("{} ({}{})", other->name, other->id,
                                with_memory ? ", " + format_size(other->current().memory_limit) : ""));
  }
  if (const std::size_t rest = budget.boards.size() - names.size(); rest > 0)
    names.push_back(fmt::format("{} other{}", rest, rest == 1 ? "" : "s"));
  if (with_memory && budget.memory_of_jobs > 0)
    names.push_back("jobs that take " + format_size(budget.memory_of_jobs));
  return names.empty()
             ? "ask an admin to raise it"
             : fmt::format("it is filled by {}; kill one, or wait until one sleeps", join(names, ", "));
}

void require_room(const Budget& budget, const Board& board, std::int64_t memory, bool owner_asks) {
  const auto& [most_boards, most_memory] = budget.quota;
  if (most_boards && std::ssize(budget.boards) >= *most_boards) {
    throw Error(Code::ResourceExhausted, "the quota of {} is {} live board{} (boards_per_{}); {}",
                budget.holder, *most_boards, *most_boards == 1 ? "" : "s", budget.key_ending,
                names_in(budget, board, owner_asks, false));
  }
  std::int64_t total = memory + budget.memory_of_jobs;
  for (const Board* other : budget.boards) total += other->current().memory_limit;
  if (most_memory && total > *most_memory) {
    throw Error(
        Code::ResourceExhausted,
        "the quota of {} is {} of memory (memory_per_{}), and this board needs {}; {}", budget.holder,
        format_size(*most_memory), budget.key_ending, format_size(memory),
        memory > *most_memory ? "ask for less with --memory" : names_in(budget, board, owner_asks, true));
  }
}

std::vector<protocol::UnixAccount> links_of(const Organisation& organisation) {
  std::vector<protocol::UnixAccount> links;
  for (const auto& [id, user] : organisation.users) {
    if (!user->account.empty()) links.push_back(user->account);
  }
  return links;
}

}  // namespace

void Step::instruct_again(const Board& board) {
  if (board.current().holds_slot() && state_.agents.at(board.current().agent_id).connected)
    instruct(board, board.current());
}

Allowance Step::allowance_of(const Board& board) const {
  return {policy_, state_.organisation, board.ownership()};
}

void Step::require_may_run(const Board& board, bool owner_asks) const {
  allowance_of(board).require_board(board.sources, board.config);
  require_quotas(board, policy_.memory_limit(board), owner_asks);
}

void Step::require_quotas(const Board& board, std::int64_t memory, bool owner_asks) const {
  const auto require = [&](Budget budget, const std::set<std::string>& live,
                           const std::set<std::string>& jobs, const auto& counts) {
    if ((!budget.quota.boards && !budget.quota.memory) || !counts(board)) return;
    for (const std::string& id : live) {
      if (id != board.id && counts(state_.boards.at(id))) budget.boards.push_back(&state_.boards.at(id));
    }
    budget.memory_of_jobs = memory_of_jobs(jobs);
    require_room(budget, board, memory, owner_asks);
  };
  const User& owner = *state_.organisation->users.at(board.owner_id);
  // Not those in a workspace that the owner has left, which they could not kill.
  require({"user " + quote(owner.name), "user", owner.quota.or_else(policy_.user_quota)},
          state_.live_by_owner[owner.id], state_.jobs_by_owner[owner.id],
          [&owner](const Board& other) { return role_on(owner, other.ownership()) != Role::None; });
  const Workspace* workspace = state_.organisation->workspace(board.workspace_id);
  if (workspace == nullptr || workspace->id == kDefaultWorkspaceId) return;
  require(
      {"workspace " + quote(workspace->name), "workspace", workspace->quota.or_else(policy_.workspace_quota)},
      state_.live_by_workspace[workspace->id], state_.jobs_by_workspace[workspace->id],
      [](const Board& /*other*/) { return true; });
}

std::int64_t Step::memory_of_jobs(const std::set<std::string>& ids) const {
  std::int64_t total = 0;
  for (const std::string& id : ids) total += state_.jobs.at(id).spec->total_memory();
  return total;
}

void Step::require_quotas(const Job& job) const {
  const auto require = [&](const std::string& holder, std::string_view kind, const JobQuota& most,
                           std::optional<std::int64_t> most_memory, const std::set<std::string>& jobs,
                           const std::set<std::string>& boards) {
    constexpr std::string_view kAdvice = "cancel a job, wait until one ends, or ask an admin to raise it";
    if (most.jobs && std::ssize(jobs) >= *most.jobs) {
      throw Error(Code::ResourceExhausted, "the quota of {0} {1} is {2} job{3} at a time (jobs_per_{0}); {4}",
                  kind, quote(holder), *most.jobs, *most.jobs == 1 ? "" : "s", kAdvice);
    }
    if (most.gpus) {
      std::int64_t taken = 0;
      for (const std::string& id : jobs) taken += state_.jobs.at(id).spec->total_gpus();
      if (taken + job.spec->total_gpus() > *most.gpus) {
        throw Error(Code::ResourceExhausted,
                    "the quota of {0} {1} is {2} GPUs (gpus_per_{0}), of which {3} are taken, and this job "
                    "needs {4}; {5}",
                    kind, quote(holder), *most.gpus, taken, job.spec->total_gpus(), kAdvice);
      }
    }
    if (!most_memory) return;
    std::int64_t taken = memory_of_jobs(jobs);
    for (const std::string& id : boards) taken += state_.boards.at(id).current().memory_limit;
    if (taken + job.spec->total_memory() > *most_memory) {
      throw Error(Code::ResourceExhausted,
                  "the quota of {0} {1} is {2} of memory (memory_per_{0}), of which boards and jobs take "
                  "{3}, and this job needs {4}; ask for less, {5}",
                  kind, quote(holder), format_size(*most_memory), format_size(taken),
                  format_size(job.spec->total_memory()), kAdvice);
    }
  };
  const User& owner = *state_.organisation->users.at(job.owner_id);
  require(owner.name, "user", policy_.jobs.user_quota, owner.quota.or_else(policy_.user_quota).memory,
          state_.jobs_by_owner[owner.id], state_.live_by_owner[owner.id]);
  const Workspace* workspace = state_.organisation->workspace(job.workspace_id);
  if (workspace == nullptr || workspace->id == kDefaultWorkspaceId) return;
  require(workspace->name, "workspace", policy_.jobs.workspace_quota,
          workspace->quota.or_else(policy_.workspace_quota).memory, state_.jobs_by_workspace[workspace->id],
          state_.live_by_workspace[workspace->id]);
}

void Step::set_live(const Board& board, bool live) {
  for (std::set<std::string>* ids :
       {&state_.live_by_owner[board.owner_id], &state_.live_by_workspace[board.workspace_id]}) {
    if (live) {
      ids->insert(board.id);
    } else {
      ids->erase(board.id);
    }
  }
}

bool Step::keeps_its_rights(Board& board) {
  try {
    allowance_of(board).require_board(board.sources, board.config);
    return true;
  } catch (const Error& error) {
    end_board(board, ExitReason::Idle, error.what());
    return false;
  }
}

bool Step::keeps_its_rights(Job& job) {
  try {
    Allowance(policy_, state_.organisation, job.ownership()).require_job(*job.spec);
    return true;
  } catch (const Error& error) {
    end_job(job, ExitReason::Failed, error.what());
    return false;
  }
}

void Step::on(const event::Share& share) {
  Board& board = board_for_user(share.board_id);
  if (board.has_other_viewers()) return;
  board.was_shared = true;
  outcome_.changed_tasks.insert(board.id);
  const Allocation& allocation = board.current();
  end_handover(board);
  if (!allocation.active() || !allocation.holds_slot()) return;
  const auto is_clean = [](const protocol::SourceStatus& status) {
    return status.state != protocol::SourceState::Syncing && !status.has_followed_links;
  };
  if (state_.agents.at(allocation.agent_id).connected &&
      board.source_statuses.size() == board.sources.size() &&
      std::ranges::all_of(board.source_statuses, is_clean)) {
    return instruct(board, allocation);
  }
  // TensorBoard keeps what it has loaded, and the first guest may come at once.
  stop(board, ExitReason::Restarted, "it has been shared, so it follows no link out of its sources");
  log(board, protocol::LogLevel::Info, "Starting again: a shared board follows no link out of its sources");
  allocate(board, {});
}

void Step::on(const event::OrganisationChanged& change) {
  const OrganisationPtr before = std::exchange(state_.organisation, change.organisation);
  for (auto& [id, job] : state_.jobs) {
    const UserPtr owner = change.organisation->user(job.owner_id);
    if (owner == before->user(job.owner_id)) continue;
    job.owner_name = owner->name;
    outcome_.touched_tasks.insert(id);
    // Hours of training are not thrown away for a lesser change. One that waits is checked when it is placed.
    if (!owner->active) end_job(job, ExitReason::Killed, "its owner has been deactivated");
  }
  const bool links_have_changed =
      policy_.has_accounts_by_name && links_of(*before) != links_of(*change.organisation);
  for (auto& [id, board] : state_.boards) {
    const UserPtr owner = change.organisation->user(board.owner_id);
    const UserPtr old = before->user(board.owner_id);
    if (owner == old) {
      // Somebody else may have been linked to the account that has its owner's name.
      if (links_have_changed && board.exit_reason == ExitReason::None) instruct_again(board);
      continue;
    }
    board.owner_name = owner->name;
    outcome_.touched_tasks.insert(id);
    if (board.exit_reason != ExitReason::None || !keeps_its_rights(board)) continue;
    if (owner->account != old->account ||
        (owner->name != old->name &&
         (policy_.has_accounts_by_name ||
          allowance_of(board).places() != Allowance(policy_, before, board.ownership()).places()))) {
      end_board(board, ExitReason::Idle, "its owner's rights have changed");
    } else {
      // Its agent then asks again which experiments' folders it may show.
      instruct_again(board);
    }
  }
}

void Step::on(const event::PolicyChanged& change) {
  state_.policy = *change.policy;
  // Both kinds of order carry the stores' credentials.
  for (const auto& [id, job] : state_.jobs) {
    for (const Allocation& rank : job.allocations) {
      if (rank.holds_slot() && state_.agents.at(rank.agent_id).connected) instruct(job, rank);
    }
  }
  for (auto& [id, board] : state_.boards) {
    if (board.exit_reason != ExitReason::None || !keeps_its_rights(board)) continue;
    outcome_.touched_tasks.insert(id);
    instruct_again(board);
    check_idle(board);
  }
}

}  // namespace tbhub::master::scheduler
