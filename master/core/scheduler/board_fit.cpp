#include "master/core/scheduler/board_fit.hpp"

#include <fmt/core.h>

#include "master/core/scheduler/sources_seen.hpp"

namespace tbhub::master::scheduler {
namespace {

bool is_safe_for(const Agent& agent, const Board& board) {
  return !board.config.needs_container || agent.info.capabilities.isolates_boards;
}

bool sees_all(const Agent& agent, const Board& board) {
  return std::ranges::all_of(board.sources, [&](const Source& source) { return sees(agent, source); });
}

}  // namespace

bool suits(const Agent& agent, const Board& board) {
  return agent.is_candidate_for(board.config) && is_safe_for(agent, board) &&
         board.current().memory_reservation <= agent.info.memory_bytes && sees_all(agent, board);
}

bool has_free_slot(const Agent& agent, const Policy& policy) {
  return std::ssize(agent.board_allocation_ids) < policy.pool(agent.info.pool).max_boards_per_agent;
}

bool has_memory_for(const Agent& agent, const Board& board) {
  return agent.reserved_memory + board.current().memory_reservation <= agent.info.memory_bytes;
}

bool OwnerShares::leaves_room_for_others(const Agent& agent, const Board& board) {
  const std::int64_t slots = state_.policy.pool(agent.info.pool).max_boards_per_agent;
  const std::int64_t memory = agent.info.memory_bytes;
  const std::int64_t needed = board.current().memory_reservation;
  // Memory that is kept free is of no use unless a board fits into it.
  const bool takes_last_slots = std::ssize(agent.board_allocation_ids) >= slots - (slots / 10);
  const bool takes_last_memory = agent.reserved_memory + needed > memory - (memory / 10) &&
                                 memory / 10 >= state_.policy.defaults.memory_reservation;
  if (!takes_last_slots && !takes_last_memory) return true;
  const auto [owners, is_new] = by_agent_.try_emplace(&agent);
  for (auto id = agent.board_allocation_ids.begin(); is_new && id != agent.board_allocation_ids.end(); ++id) {
    const Board& other = state_.boards.at(task_of(*id));
    Held& held = owners->second[other.owner_id];
    held = {held.slots + 1, held.memory + other.current().memory_reservation};
  }
  const Held held = owners->second[board.owner_id];
  return (!takes_last_slots || 2 * held.slots < slots) && (!takes_last_memory || 2 * held.memory < memory);
}

std::string wait_reason(const State& state, const Board& board) {
  const BoardConfig& config = board.config;
  std::vector<const Agent*> agents;
  for (const auto& [id, agent] : state.agents) {
    if (agent.connected && agent.is_candidate_for(board.config)) agents.push_back(&agent);
  }
  // Narrows the agents down; the test that leaves none is the reason.
  const auto none_left = [&agents](auto passes) {
    std::erase_if(agents, [&](const Agent* agent) { return !passes(*agent); });
    return agents.empty();
  };
  const std::string whom = config.agent_id.empty() ? "an agent" : "agent " + config.agent_id;
  if (agents.empty()) return fmt::format("waiting for {} to connect to pool {}", whom, config.pool);
  for (const Source& source : board.sources) {
    if (none_left([&](const Agent& agent) { return sees(agent, source); })) {
      return fmt::format("waiting for {} in pool {} that sees {}{}", whom, config.pool, source.uri,
                         &source == &board.sources.front() ? "" : " as well as the other paths");
    }
  }
  if (none_left([&](const Agent& agent) { return is_safe_for(agent, board); })) {
    return "waiting for a Docker agent: on a process agent, only admins may set environment variables";
  }
  if (none_left([](const Agent& agent) { return agent.enabled; }))
    return "waiting for a suitable agent to be enabled";
  if (none_left([&](const Agent& agent) { return has_free_slot(agent, state.policy); })) {
    return fmt::format("waiting for a slot: every suitable agent is at max_aux_containers_per_agent ({})",
                       state.policy.pool(config.pool).max_boards_per_agent);
  }
  if (none_left([&](const Agent& agent) { return has_memory_for(agent, board); })) {
    return fmt::format("waiting for {} of free memory on a suitable agent",
                       format_size(board.current().memory_reservation));
  }
  if (OwnerShares shares(state);
      none_left([&](const Agent& agent) { return shares.leaves_room_for_others(agent, board); }))
    return "waiting for one of its owner's other boards to sleep, as the room that is left is kept for other "
           "users";
  return "waiting behind other boards";
}

}  // namespace tbhub::master::scheduler
