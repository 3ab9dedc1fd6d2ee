#include "master/core/scheduler/job_fit.hpp"

#include <numeric>

#include "master/core/scheduler/sources_seen.hpp"

namespace tbhub::master::scheduler {
namespace {

struct Space {
  const Agent* agent;
  std::int64_t gpus;
  std::int64_t memory;
  std::int64_t millicpus;

  bool take(const RankGroup& rank) {
    if (rank.gpus > gpus || rank.memory_bytes > memory || millicpus_of(rank.cpus) > millicpus) return false;
    gpus -= rank.gpus;
    memory -= rank.memory_bytes;
    millicpus -= millicpus_of(rank.cpus);
    return true;
  }
};

Space space_on(const Agent& agent, Room room) {
  Space space{&agent, std::ssize(agent.info.jobs.gpus), agent.info.memory_bytes,
              millicpus_of(agent.info.jobs.cpus)};
  if (room == Room::Whole) return space;
  space.gpus = std::ranges::count_if(
      agent.info.jobs.gpus, [&](const std::string& gpu) { return !agent.reserved_gpus.contains(gpu); });
  space.memory -= agent.reserved_memory;
  space.millicpus -= agent.reserved_millicpus;
  return space;
}

/// Places the largest ranks first, each on the first agent with room.
std::vector<const Agent*> pack(std::vector<Space> spaces, const JobSpec& job) {
  std::vector<int> ranks(job.groups_by_rank().size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::stable_sort(ranks, std::greater(), [&job](int rank) {
    const RankGroup& size = job.group_of(rank);
    return std::tuple(size.gpus, size.memory_bytes, size.cpus);
  });
  std::vector<const Agent*> hosts(ranks.size());
  for (const int rank : ranks) {
    const auto space = std::ranges::find_if(spaces, [&](Space& one) { return one.take(job.group_of(rank)); });
    if (space == spaces.end()) return {};
    hosts[static_cast<std::size_t>(rank)] = space->agent;
  }
  return hosts;
}

bool is_candidate(const Agent& agent, const JobSpec& job) {
  return agent.info.pool == job.pool && agent.info.jobs.cpus > 0 &&
         (job.agent_id.empty() || job.agent_id == agent.id);
}

bool is_safe_for(const Agent& agent, const JobSpec& job) {
  return agent.info.jobs.is_confining || !job.needs_confinement;
}

/// A job may span agents only if they share its output. Otherwise no one board could see all its files.
bool has_common_output(const Agent& agent, const JobSpec& job) {
  return std::ranges::all_of(job.paths, [&](const Source& path) {
    const bool is_written = path.uri == job.output.root || path.uri == job.logs.root;
    return !is_written || agent.shares(path.uri) || path.location.agents.size() > 1;
  });
}

std::string describe(double cpus, std::int64_t memory, std::int64_t gpus) {
  return fmt::format("{:g} CPUs, {} of memory and {} GPUs", cpus, format_size(memory), gpus);
}

}  // namespace

bool suits(const Agent& agent, const JobSpec& job) {
  return is_candidate(agent, job) && is_safe_for(agent, job) &&
         std::ranges::all_of(job.paths, [&](const Source& path) { return sees(agent, path); });
}

std::vector<const Agent*> choose_agents(const std::vector<const Agent*>& agents, const JobSpec& job,
                                        Room room) {
  std::vector<Space> spaces;
  for (const Agent* agent : agents) {
    if (suits(*agent, job)) spaces.push_back(space_on(*agent, room));
  }
  // A job with no use for GPUs keeps off the agents that have them, if it can.
  const std::int64_t sign = job.total_gpus() > 0 ? -1 : 1;
  std::ranges::stable_sort(
      spaces, {}, [sign](const Space& space) { return std::pair(sign * space.gpus, -space.memory); });
  for (const Space& space : spaces) {
    if (std::vector<const Agent*> hosts = pack({space}, job); !hosts.empty()) return hosts;
  }
  std::erase_if(spaces, [&job](const Space& space) { return !has_common_output(*space.agent, job); });
  return pack(std::move(spaces), job);
}

std::string why_unfit(std::vector<const Agent*> agents, const JobSpec& job) {
  // Narrows the agents down; the test that leaves none is the reason.
  const auto none_left = [&agents](auto passes) {
    std::erase_if(agents, [&](const Agent* agent) { return !passes(*agent); });
    return agents.empty();
  };
  if (none_left([&](const Agent& agent) { return is_candidate(agent, job); }))
    return fmt::format("no agent {}in pool {} takes jobs", job.agent_id.empty() ? "" : job.agent_id + " ",
                       job.pool);
  if (none_left([&](const Agent& agent) { return is_safe_for(agent, job); })) {
    return fmt::format(
        "the agents in pool {} take only admins' jobs; others' need a Docker agent that runs as root, with "
        "nftables",
        job.pool);
  }
  for (const Source& path : job.paths) {
    if (none_left([&](const Agent& agent) { return sees(agent, path); }))
      return fmt::format("no suitable agent in pool {} sees {}", job.pool, quote(path.uri));
  }
  if (!choose_agents(agents, job, Room::Whole).empty()) return "";
  Strings asked;
  for (const RankGroup& group : job.groups) {
    if (group.count > 0)
      asked.push_back(
          fmt::format("{} with {}", group.count, describe(group.cpus, group.memory_bytes, group.gpus)));
  }
  const protocol::AgentInfo& largest =
      (*std::ranges::max_element(agents, {}, [](const Agent* agent) {
        return std::pair(agent->info.jobs.gpus.size(), agent->info.memory_bytes);
      }))->info;
  const bool could_spread = agents.size() > 1 && job.groups_by_rank().size() > 1;
  const bool is_held_together =
      could_spread && none_left([&](const Agent& agent) { return has_common_output(agent, job); });
  return fmt::format(
      "its replicas ({}) do not fit the agents of pool {}, of which the largest has {}{}", join(asked, "; "),
      job.pool, describe(largest.jobs.cpus, largest.memory_bytes, std::ssize(largest.jobs.gpus)),
      is_held_together ? ", and its output lies in no shared_roots, so it must keep to one" : "");
}

}  // namespace tbhub::master::scheduler
