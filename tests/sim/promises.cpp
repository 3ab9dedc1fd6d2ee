#include "tests/sim/promises.hpp"

namespace tbhub::sim {

using namespace master;

namespace {

auto stored_fields(const Allocation& one) {
  return std::tie(one.number, one.state, one.agent_id, one.ready_at, one.ended_at, one.exit_reason,
                  one.logs_received, one.hands_over, one.port, one.gpus);
}

auto stored_fields(const Board& board) {
  return std::tuple(board.crashes, board.raised_memory, board.runtime, board.was_shared,
                    board.config.priority, std::string_view(board.fingerprint), board.launch_keys.size());
}

auto stored_fields(const Job& job) {
  return std::tuple(job.exit_code, job.is_monitored, job.captures.size(),
                    job.captures.empty() ? std::nullopt : job.captures.back().ended_at);
}

template <class Kind>
void check_tasks_are_stored(const std::unordered_map<std::string, Kind>& tasks,
                            const std::map<std::string, Kind>& rows) {
  require(tasks.size() == rows.size(), "every change is stored", "the number of tasks");
  const auto is_same = [](const auto& one, const auto& other) {
    return stored_fields(one) == stored_fields(other);
  };
  for (const auto& [id, row] : rows) {
    const Kind& task = tasks.at(id);
    require(is_same(task, row) && task.exit_reason == row.exit_reason && task.ended_at == row.ended_at &&
                task.log_count == row.log_count &&
                std::ranges::equal(task.allocations, row.allocations, is_same),
            "every change is stored", id);
  }
}

}  // namespace

void check_board_change(const Board& before, const Board& after, const Policy& policy, const Facts& facts,
                        World& world) {
  const auto is_routed = [](const Allocation& one) {
    return one.state == AllocationState::Running || one.hands_over;
  };
  require(std::ranges::count_if(after.allocations, is_routed) <= 1,
          "a board has one routed allocation at most", after.id);
  if (after.exit_reason != ExitReason::None)
    require(after.routed() == nullptr && !after.current().active(), "a board that has ended does not run",
            after.id);
  // The board's own reason is not enough, as a request may have woken it again in the same commit.
  const Allocation* served = before.routed();
  if (served == nullptr) return;
  const auto is_cull = [](const std::string& message) { return message.starts_with("idle for"); };
  const auto same = std::ranges::find(after.allocations, served->number, &Allocation::number);
  if (!is_cull(after.exit_message) && (same == after.allocations.end() || !is_cull(same->exit_message)))
    return;
  ++world.totals.culls;
  const auto view = facts.served_at.find(served->id());
  require(view == facts.served_at.end() || world.now() - view->second >= policy.idle_timeout(after),
          "a watched board is never culled", served->id());
}

void check_job_change(const Job& before, const Job& after, const Facts& facts, World& world) {
  if (before.exit_reason != ExitReason::None) {
    require(after.exit_reason == before.exit_reason && (after.ended_at || !before.ended_at),
            "a job that has ended stays so", after.id);
    return;
  }
  if (is_failure(after.exit_reason))
    require(facts.harmed_tasks.contains(after.id), "a job outlasts restarts",
            after.id + ": " + after.exit_message);
  if (after.exit_reason != ExitReason::Completed) return;
  world.totals.succeeded_gangs += after.allocations.size() > 1 ? 1 : 0;
  for (const Allocation& rank : after.allocations) {
    const auto found = facts.ranks.find(rank.id());
    require(found != facts.ranks.end() && found->second.has_succeeded && found->second.is_uploaded,
            "a job succeeds only when its commands have, and their files are uploaded", rank.id());
    if (!after.spec->vertex_parent.empty()) break;  // Such a job is done when its first rank is.
  }
}

void check_command(const std::string& allocation_id, const Database& database, const Facts& facts) {
  require(facts.ranks.at(allocation_id).runs == 1, "a job's command never runs twice", allocation_id);
  const auto job = database.jobs.find(task_of(allocation_id));
  if (job == database.jobs.end()) return;  // The job was given up and deleted while its order was under way.
  for (const Allocation& rank : job->second.allocations)
    require(rank.port != 0, "no command starts before all ranks are prepared", allocation_id);
}

void check_capacity(const Database& database, const Policy& policy) {
  for (const auto& [agent_id, host] : database.agents) {
    int slots = 0;
    std::int64_t memory = 0;
    double cpus = 0;
    Strings gpus;
    const auto is_here = [&host](const Allocation& one) {
      return one.holds_slot() && one.agent_id == host.id;
    };
    for (const auto& [id, board] : database.boards) {
      for (const Allocation& one : board.allocations) {
        if (!is_here(one)) continue;
        ++slots;
        memory += one.memory_reservation;
      }
    }
    for (const auto& [id, job] : database.jobs) {
      for (const Allocation& rank : job.allocations) {
        if (!is_here(rank)) continue;
        const RankGroup& size = job.spec->group_of(rank_of(rank));
        memory += size.memory_bytes;
        cpus += size.cpus;
        require(std::ssize(rank.gpus) == size.gpus, "a rank gets its GPUs", id);
        for (const std::string& gpu : rank.gpus) {
          require(contains(host.info.jobs.gpus, gpu) && !contains(gpus, gpu), "a GPU has one rank at most",
                  id);
          gpus.push_back(gpu);
        }
      }
    }
    require(slots <= policy.pool(host.info.pool).max_boards_per_agent && memory <= host.info.memory_bytes &&
                cpus <= host.info.jobs.cpus,
            "no agent is overfull", agent_id);
  }
}

bool are_quotas_kept(const Database& database, const Policy& policy, const Board* waking) {
  struct Use {
    std::int64_t boards = 0;
    std::int64_t jobs = 0;
    std::int64_t gpus = 0;
    std::int64_t memory = 0;
  };
  std::map<int, Use> by_user;
  std::map<int, Use> by_workspace;
  for (const auto& [id, board] : database.boards) {
    if (board.exit_reason != ExitReason::None && &board != waking) continue;
    for (Use* use : {&by_user[board.owner_id], &by_workspace[board.workspace_id]}) {
      ++use->boards;
      use->memory += board.current().memory_limit;
    }
  }
  for (const auto& [id, job] : database.jobs) {
    if (job.ended_at) continue;
    for (Use* use : {&by_user[job.owner_id], &by_workspace[job.workspace_id]})
      *use = {use->boards, use->jobs + 1, use->gpus + job.spec->total_gpus(),
              use->memory + job.spec->total_memory()};
  }
  by_workspace.erase(kDefaultWorkspaceId);
  const auto are_within = [](const std::map<int, Use>& uses, const Quota& quota, const JobQuota& job_quota) {
    const auto is_within = [](std::int64_t used, std::optional<std::int64_t> most) {
      return !most || used <= *most;
    };
    return std::ranges::all_of(uses, [&](const auto& entry) {
      const Use& use = entry.second;
      return is_within(use.boards, quota.boards) && is_within(use.memory, quota.memory) &&
             is_within(use.jobs, job_quota.jobs) && is_within(use.gpus, job_quota.gpus);
    });
  };
  return are_within(by_user, policy.user_quota, policy.jobs.user_quota) &&
         are_within(by_workspace, policy.workspace_quota, policy.jobs.workspace_quota);
}

void check_all_is_stored(const State& state, const Database& database) {
  check_tasks_are_stored(state.boards, database.boards);
  check_tasks_are_stored(state.jobs, database.jobs);
  const auto is_same = [](const auto& one, const auto& other) {
    const auto fields = [](const Agent& row) {
      return std::tie(row.id, row.enabled, row.draining, row.reachable);
    };
    return fields(one.second) == fields(other.second);
  };
  require(std::ranges::equal(state.agents, database.agents, is_same), "every change is stored", "an agent");
}

}  // namespace tbhub::sim
