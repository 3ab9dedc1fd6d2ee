#include "master/core/scheduler/job_placement.hpp"

#include "master/core/scheduler/job_fit.hpp"
#include "master/core/scheduler/job_lifecycle.hpp"
#include "master/core/scheduler/job_order.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::LogLevel;

std::vector<const Agent*> open_agents(const State& state, const std::string& pool) {
  std::vector<const Agent*> open;
  for (const auto& [id, agent] : state.agents) {
    if (agent.connected && agent.enabled && agent.info.pool == pool) open.push_back(&agent);
  }
  return open;
}

/// Fails the job, and returns false, if the operator's rules no longer allow it.
bool fail_unless_allowed(Step& step, Job& job) {
  try {
    step.permissions_of(job).require_job(*job.spec);
    return true;
  } catch (const Error& error) {
    end_job(step, job, ExitReason::Failed, error.what());
    return false;
  }
}

void assign_ranks(Step& step, Job& job, const std::vector<const Agent*>& hosts) {
  step.dequeue(job, position_of(job));
  std::set<std::string> names;
  for (Allocation& rank : job.allocations) {
    const Agent& agent = *hosts[static_cast<std::size_t>(rank_of(rank))];
    rank.state = AllocationState::Pulling;
    rank.agent_id = *names.insert(agent.id).first;
    const int gpus = job.spec->group_of(rank_of(rank)).gpus;
    for (const std::string& gpu : agent.info.jobs.gpus) {
      if (std::ssize(rank.gpus) < gpus && !agent.reserved_gpus.contains(gpu)) rank.gpus.push_back(gpu);
    }
    step.reserve(reservation_of(job, rank));
  }
  step.log(job, LogLevel::Info,
           fmt::format("Placed on agent{} {}", names.size() == 1 ? "" : "s",
                       join({names.begin(), names.end()}, ", ")));
  for (const Allocation& rank : job.allocations) send_order(step, job, rank);
}

}  // namespace

void place_jobs(Step& step, const std::string& pool) {
  const Line& line = step.state.ledger.line(TaskKind::Job, pool, kSharedLine);
  if (line.empty()) return;
  std::vector<const Agent*> open = open_agents(step.state, pool);
  auto next = line.begin();
  // The line is destroyed when its last job leaves it, so the loop looks ahead before it places a job.
  for (bool has_more = true; has_more && !open.empty();) {
    Job& job = step.state.jobs.at(next->task_id);
    has_more = ++next != line.end();
    if (const std::vector<const Agent*> hosts = choose_agents(open, *job.spec, Room::Free); !hosts.empty()) {
      if (fail_unless_allowed(step, job)) assign_ranks(step, job, hosts);
      continue;
    }
    // Small jobs must not starve a large one, so the agents that it could have are kept for it.
    const std::vector<const Agent*> kept = choose_agents(open, *job.spec, Room::Whole);
    std::erase_if(open, [&](const Agent* agent) {
      return contains(kept, agent) ||
             (!kept.empty() && !choose_agents({agent}, *job.spec, Room::Whole).empty());
    });
  }
}

std::string wait_reason(const State& state, const Job& job) {
  const std::vector<const Agent*> open = open_agents(state, job.spec->pool);
  if (const std::string cause = why_unfit(open, *job.spec); !cause.empty())
    return "waiting for more agents to connect or be enabled, since " + cause;
  return choose_agents(open, *job.spec, Room::Free).empty()
             ? "waiting for free CPUs, memory or GPUs"
             : "waiting behind jobs that came earlier or have a better priority";
}

}  // namespace tbhub::master::scheduler
