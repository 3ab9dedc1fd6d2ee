#include "master/cluster/pools.hpp"

namespace tbhub::master {

std::string choose_pool(const Call& call, const Permissions& permissions, const std::string& pool,
                        const std::string& agent_id) {
  if (!agent_id.empty()) {
    const AgentPtr agent = call.directory().agent(agent_id);
    if (!agent)
      throw Error(Code::NotFound, "there is no agent {}; `tbhub agent list` shows them", quote(agent_id));
    if (!pool.empty() && pool != agent->info.pool)
      throw Error(Code::InvalidArgument, "agent {} is in pool {}, not {}", agent->id, agent->info.pool,
                  quote(pool));
    return agent->info.pool;
  }
  if (!pool.empty()) return pool;
  const Strings pools = permissions.pools();
  const std::string& default_pool = call.policy().default_pool;
  return pools.empty() || contains(pools, default_pool) ? default_pool : pools.front();
}

}  // namespace tbhub::master
