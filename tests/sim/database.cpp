#include "tests/sim/store.hpp"

#include <utility>

#include "tests/sim/world.hpp"

namespace tbhub::sim {

using namespace master;

Rows::Rows(const Changes& changes)
    : allocations(changes.retired),
      logs(changes.logs),
      deleted_tasks(changes.deleted_tasks),
      deleted_agents(changes.deleted_agents) {
  std::vector<const Board*> written = changes.boards;
  for (const Task* task : changes.logged) written.push_back(static_cast<const Board*>(task));
  for (const Board* board : written) {
    Board& row = boards.emplace_back(*board);
    std::ranges::move(std::exchange(row.allocations, {}), std::back_inserter(allocations));
    row.wait_reason = row.last_agent_id = row.failed_agent_id = "";
    row.watched_since = {};
  }
  for (const Agent* agent : changes.agents) {
    agents.push_back({agent->id, agent->key_digest, agent->info, agent->registered_at, agent->enabled,
                      agent->draining, agent->reachable});
  }
}

std::optional<std::int64_t> Store::take_lease(const Lease& seen, int holder) {
  if (seen.epoch != lease.epoch || seen.beat != lease.beat) return std::nullopt;
  lease.is_held = true;
  lease.holder.port = holder;
  return ++lease.epoch;
}

bool Store::commit(std::int64_t epoch, const Rows& rows) {
  if (epoch != lease.epoch) return false;
  ++lease.beat;
  if (!rows.boards.empty() || !rows.agents.empty() || !rows.deleted_tasks.empty()) ++version;
  for (const Agent& agent : rows.agents) agents[agent.id] = agent;
  std::set<std::string> written;
  for (const Allocation& allocation : rows.allocations) {
    require(written.insert(allocation.id()).second, "a commit writes a row once", allocation.id());
    allocations[allocation.task_id][allocation.number] = allocation;
  }
  for (const Board& row : rows.boards) {
    const Board before = std::exchange(boards[row.id], row);
    on_change(before, board(row.id));
  }
  for (const TaskLog& log : rows.logs) {
    if (log.agent_id.empty()) continue;
    const std::string id = fmt::format("{}.{}", log.task_id, log.allocation);
    require(log.line.time_us == ++last_lines[id], "no log line is lost or repeated", id);
  }
  for (const std::string& id : rows.deleted_tasks) {
    boards.erase(id);
    allocations.erase(id);
  }
  for (const std::string& id : rows.deleted_agents) agents.erase(id);
  return true;
}

Board Store::board(const std::string& id) const {
  Board whole = boards.at(id);
  const auto& all = allocations.at(id);
  for (const auto& [number, allocation] : all) {
    if (allocation.state != AllocationState::Terminated || number == all.rbegin()->first)
      whole.allocations.push_back(allocation);
  }
  return whole;
}

}  // namespace tbhub::sim
