#include "master/core/scheduler/quotas.hpp"

namespace tbhub::master::scheduler {
namespace {

constexpr std::size_t kMaxNamedBoards = 10;

/// The limits of one user or workspace.
struct HolderLimits {
  QuotaHolder holder;
  /// "user" or "workspace", as in the config's keys.
  std::string_view kind;
  std::string_view name;
  Quota quota;
  JobQuota job_quota;
};

/// The default workspace has no quota.
template <class Visit>
void for_each_quota(const State& state, const Task& task, const Visit& visit) {
  const Policy& policy = state.policy;
  const auto [user_holder, workspace_holder] = holders_of(task);
  const User& owner = *state.organisation->users.at(task.owner_id);
  visit(HolderLimits{user_holder, "user", owner.name, owner.quota.or_else(policy.user_quota),
                     policy.jobs.user_quota});
  const Workspace* workspace = state.organisation->workspace(task.workspace_id);
  if (workspace == nullptr || workspace->id == kDefaultWorkspaceId) return;
  visit(HolderLimits{workspace_holder, "workspace", workspace->name,
                     workspace->quota.or_else(policy.workspace_quota), policy.jobs.workspace_quota});
}

/// A user is not charged for a board in a workspace that they have left, because they could not kill it.
bool is_charged_for(QuotaHolder holder, const Board& board, const Organisation& organisation) {
  if (holder.kind == QuotaHolder::Kind::Workspace) return true;
  const auto owner = organisation.users.find(holder.id);
  return owner != organisation.users.end() && role_on(*owner->second, board.ownership()) != Role::None;
}

struct OtherTasks {
  QuotaUse use;
  std::vector<const Board*> boards;
};

OtherTasks tasks_beside(const State& state, const Task& task, QuotaHolder holder) {
  OtherTasks others;
  for (const std::string& id : state.ledger.live(TaskKind::Board, holder)) {
    const Board& board = state.boards.at(id);
    if (id != task.id && others.use.add(board, holder, *state.organisation)) others.boards.push_back(&board);
  }
  for (const std::string& id : state.ledger.live(TaskKind::Job, holder)) others.use.add(state.jobs.at(id));
  return others;
}

/// Names only the boards that whoever sees `board` can see too, unless its owner asks.
std::string what_fills_it(const OtherTasks& others, const Board& board, bool owner_asks, bool with_memory) {
  Strings names;
  for (const Board* other : others.boards) {
    const bool may_name =
        owner_asks || board.workspace_id == kDefaultWorkspaceId || other->workspace_id == board.workspace_id;
    if (!may_name || names.size() == kMaxNamedBoards) continue;
    names.push_back(fmt::format("{} ({}{})", other->name, other->id,
                                with_memory ? ", " + format_size(other->current().memory_limit) : ""));
  }
  if (const std::size_t rest = others.boards.size() - names.size(); rest > 0)
    names.push_back(fmt::format("{} other{}", rest, rest == 1 ? "" : "s"));
  if (with_memory && others.use.memory_of_jobs > 0)
    names.push_back("jobs that take " + format_size(others.use.memory_of_jobs));
  return names.empty()
             ? "ask an admin to raise it"
             : fmt::format("it is filled by {}; kill one, or wait until one sleeps", join(names, ", "));
}

}  // namespace

bool QuotaUse::add(const Board& board, QuotaHolder holder, const Organisation& organisation) {
  if (!is_live(board) || !is_charged_for(holder, board, organisation)) return false;
  ++boards;
  memory_of_boards += board.current().memory_limit;
  return true;
}

bool QuotaUse::add(const Job& job) {
  if (!is_live(job)) return false;
  ++jobs;
  gpus += job.spec->total_gpus();
  memory_of_jobs += job.spec->total_memory();
  return true;
}

void require_quotas(const State& state, const Board& board, std::int64_t memory, bool owner_asks) {
  for_each_quota(state, board, [&](const HolderLimits& limits) {
    const auto& [most_boards, most_memory] = limits.quota;
    if ((!most_boards && !most_memory) || !is_charged_for(limits.holder, board, *state.organisation)) return;
    const OtherTasks others = tasks_beside(state, board, limits.holder);
    if (most_boards && others.use.boards >= *most_boards) {
      throw Error(Code::ResourceExhausted, "the quota of {0} {1} is {2} live board{3} (boards_per_{0}); {4}",
                  limits.kind, quote(limits.name), *most_boards, *most_boards == 1 ? "" : "s",
                  what_fills_it(others, board, owner_asks, false));
    }
    if (most_memory && others.use.memory() + memory > *most_memory) {
      throw Error(Code::ResourceExhausted,
                  "the quota of {0} {1} is {2} of memory (memory_per_{0}), and this board needs {3}; {4}",
                  limits.kind, quote(limits.name), format_size(*most_memory), format_size(memory),
                  memory > *most_memory ? "ask for less with --memory"
                                        : what_fills_it(others, board, owner_asks, true));
    }
  });
}

void require_quotas(const State& state, const Job& job) {
  constexpr std::string_view kAdvice = "cancel a job, wait until one ends, or ask an admin to raise it";
  for_each_quota(state, job, [&](const HolderLimits& limits) {
    const auto& [most_jobs, most_gpus] = limits.job_quota;
    const std::optional<std::int64_t> most_memory = limits.quota.memory;
    if (!most_jobs && !most_gpus && !most_memory) return;
    const QuotaUse use = tasks_beside(state, job, limits.holder).use;
    if (most_jobs && use.jobs >= *most_jobs) {
      throw Error(Code::ResourceExhausted, "the quota of {0} {1} is {2} job{3} at a time (jobs_per_{0}); {4}",
                  limits.kind, quote(limits.name), *most_jobs, *most_jobs == 1 ? "" : "s", kAdvice);
    }
    if (most_gpus && use.gpus + job.spec->total_gpus() > *most_gpus) {
      throw Error(Code::ResourceExhausted,
                  "the quota of {0} {1} is {2} GPUs (gpus_per_{0}), of which {3} are taken, and this job "
                  "needs {4}; {5}",
                  limits.kind, quote(limits.name), *most_gpus, use.gpus, job.spec->total_gpus(), kAdvice);
    }
    if (most_memory && use.memory() + job.spec->total_memory() > *most_memory) {
      throw Error(Code::ResourceExhausted,
                  "the quota of {0} {1} is {2} of memory (memory_per_{0}), of which boards and jobs take "
                  "{3}, and this job needs {4}; ask for less, {5}",
                  limits.kind, quote(limits.name), format_size(*most_memory), format_size(use.memory()),
                  format_size(job.spec->total_memory()), kAdvice);
    }
  });
}

}  // namespace tbhub::master::scheduler
