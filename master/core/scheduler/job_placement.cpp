// The queue of jobs, and what their ranks take of agents.

#include "master/core/scheduler/job_fit.hpp"
#include "master/core/scheduler/job_order.hpp"
#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {
namespace {

QueueEntry entry_of(const Job& job) { return {job.spec->priority, job.created_at, job.id}; }

std::vector<const Agent*> open_agents(const State& state, const std::string& pool) {
  std::vector<const Agent*> open;
  for (const auto& [id, agent] : state.agents) {
    if (agent.connected && agent.enabled && agent.info.pool == pool) open.push_back(&agent);
  }
  return open;
}

std::string wait_reason(const State& state, const JobSpec& job) {
  const std::vector<const Agent*> open = open_agents(state, job.pool);
  if (const std::string cause = obstacle(open, job); !cause.empty())
    return "waiting for more agents to connect or be enabled, since " + cause;
  return plan(open, job, Room::Free).empty()
             ? "waiting for free CPUs, memory or GPUs"
             : "waiting behind jobs that came earlier or have a better priority";
}

}  // namespace

void Step::enqueue(const Job& job) {
  state_.job_queues[job.spec->pool].insert(entry_of(job));
  pools_to_place_.insert(job.spec->pool);
  jobs_to_explain_.insert(job.id);
}

void Step::dequeue(Job& job) {
  state_.job_queues[job.spec->pool].erase(entry_of(job));
  pools_to_place_.insert(job.spec->pool);  // it may have held others back
  jobs_to_explain_.erase(job.id);
  job.wait_reason.clear();
}

void Step::place_jobs_in(const std::string& pool) {
  const std::set<QueueEntry>& queue = state_.job_queues[pool];
  if (queue.empty()) return;
  std::vector<const Agent*> open = open_agents(state_, pool);
  for (auto next = queue.begin(); next != queue.end() && !open.empty();) {
    Job& job = state_.jobs.at((next++)->task_id);
    const std::vector<const Agent*> hosts = plan(open, *job.spec, Room::Free);
    if (hosts.empty()) {
      // Small jobs must not starve a large one, so the agents that it could have are kept for it.
      const std::vector<const Agent*> kept = plan(open, *job.spec, Room::Whole);
      std::erase_if(open, [&](const Agent* agent) {
        return contains(kept, agent) || (!kept.empty() && !plan({agent}, *job.spec, Room::Whole).empty());
      });
      continue;
    }
    if (!keeps_its_rights(job)) continue;
    dequeue(job);
    std::set<std::string> names;
    for (Allocation& rank : job.allocations) {
      const Agent& agent = *hosts[static_cast<std::size_t>(rank_of(rank))];
      rank.state = AllocationState::Pulling;
      rank.agent_id = *names.insert(agent.id).first;
      for (const std::string& gpu : agent.info.jobs.gpus) {
        if (std::ssize(rank.gpus) < job.spec->replicas_of(rank_of(rank)).gpus &&
            !agent.reserved_gpus.contains(gpu))
          rank.gpus.push_back(gpu);
      }
      reserve(job, rank);
    }
    log(job, protocol::LogLevel::Info,
        fmt::format("Placed on agent{} {}", names.size() == 1 ? "" : "s",
                    join({names.begin(), names.end()}, ", ")));
    for (const Allocation& rank : job.allocations) instruct(job, rank);
  }
}

void Step::explain_jobs() {
  for (const std::string& id : jobs_to_explain_) {
    Job& job = state_.jobs.at(id);
    std::string reason = wait_reason(state_, *job.spec);
    if (reason == job.wait_reason) continue;
    log(job, protocol::LogLevel::Info, "Queued: " + reason);
    job.wait_reason = std::move(reason);
  }
}

void Step::reserve(const Job& job, const Allocation& rank) {
  Agent& agent = state_.agents.at(rank.agent_id);
  agent.rank_ids.insert(rank.id());
  agent.reserved_memory += rank.memory_reservation;
  agent.reserved_millicpus += millicpus_of(job.spec->replicas_of(rank_of(rank)).cpus);
  agent.reserved_gpus.insert(rank.gpus.begin(), rank.gpus.end());
  outcome_.touched_agents.insert(agent.id);
}

void Step::give_back(const Job& job, const Allocation& rank) {
  Agent& agent = state_.agents.at(rank.agent_id);
  agent.rank_ids.erase(rank.id());
  agent.reserved_memory -= rank.memory_reservation;
  agent.reserved_millicpus -= millicpus_of(job.spec->replicas_of(rank_of(rank)).cpus);
  for (const std::string& gpu : rank.gpus) agent.reserved_gpus.erase(gpu);
  outcome_.touched_agents.insert(agent.id);
  outcome_.messages.emplace_back(agent.id, protocol::Release{rank.id()});
  pools_to_place_.insert(agent.info.pool);
}

void Step::instruct(const Job& job, const Allocation& rank) {
  outcome_.messages.emplace_back(rank.agent_id, order_for(state_, job, rank));
}

}  // namespace tbhub::master::scheduler
