#include "master/api/launching.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "master/core/model/launch.hpp"

namespace tbhub::master::api {

Board new_board(const Call& call, const User& owner) {
  Board board{{.id = random_uuid(), .owner_id = owner.id, .owner_name = owner.name}};
  for (int attempt = 0; board.name.empty() || call.directory().has_board_named(board.name); ++attempt)
    board.name = random_board_name(attempt);
  return board;
}

std::string settle_pool(const Call& call, const Allowance& allowance, const std::string& pool,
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
  const Strings pools = allowance.pools();
  const std::string& usual = call.policy().default_pool;
  return pools.empty() || contains(pools, usual) ? usual : pools.front();
}

std::vector<LaunchKey> launch_keys_of(const Call& call, const Setting& body) {
  const std::string_view key = call.request.headers.get(kIdempotencyHeader);
  if (key.empty()) return {};
  return {{digest(fmt::format("{} {}", call.user().id, key)), digest(dump_json(body.to_json()))}};
}

}  // namespace tbhub::master::api
