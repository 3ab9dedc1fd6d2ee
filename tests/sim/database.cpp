#include "tests/sim/database.hpp"

#include <utility>

#include "tests/sim/world.hpp"

namespace tbhub::sim {

using namespace master;

Rows::Rows(const Changes& changes)
    : retired(changes.retired),
      logs(changes.logs),
      deleted_tasks(changes.deleted_tasks),
      deleted_agents(changes.deleted_agents) {
  for (const Board* board : changes.boards) {
    boards.push_back({*board, board->sources, board->config, board->fingerprint, board->last_activity,
                      board->crashes, board->raised_memory, board->runtime, board->was_shared});
    boards.back().wait_reason.clear();
    for (Allocation& allocation : boards.back().allocations) allocation.is_wake = false;
  }
  for (const Job* job : changes.jobs) jobs.emplace_back(*job).wait_reason.clear();
  for (const Task* task : changes.logged) logged.push_back(*task);
  for (const Agent* agent : changes.agents) {
    agents.push_back({agent->id, agent->key_digest, agent->info, agent->registered_at, agent->enabled,
                      agent->draining, agent->reachable});
  }
}

std::optional<std::int64_t> Database::take_lease(const Lease& seen) {
  if (seen.epoch != lease.epoch || seen.beat != lease.beat) return std::nullopt;
  lease.is_held = true;
  return ++lease.epoch;
}

bool Database::commit(std::int64_t epoch, Rows rows) {
  if (epoch != lease.epoch) return false;
  ++lease.beat;
  for (Agent& agent : rows.agents) agents[agent.id] = agent;
  for (Board& row : rows.boards) save(std::move(row), rows.retired);
  for (Job& row : rows.jobs) {
    Job& stored = jobs[row.id];
    on_job_change(stored, row);
    stored = std::move(row);
  }
  for (const Task& task : rows.logged) save_log_counts(task);
  for (const TaskLog& log : rows.logs) {
    if (log.agent_id.empty()) continue;
    require(log.line.time_us == ++last_lines_[{log.task_id, log.allocation}],
            "no log line is lost or repeated", log.task_id);
  }
  for (const std::string& id : rows.deleted_tasks) {
    boards.erase(id);
    jobs.erase(id);
  }
  for (const std::string& id : rows.deleted_agents) agents.erase(id);
  if (rows.boards.empty() && rows.jobs.empty() && rows.agents.empty() && rows.deleted_tasks.empty() &&
      rows.deleted_agents.empty())
    return true;
  ++version;
  after_change();
  return true;
}

void Database::save(Board row, const std::vector<Allocation>& retired) {
  Board& stored = boards[row.id];
  const auto is_in_row = [&row](int number) {
    return std::ranges::count(row.allocations, number, &Allocation::number) > 0;
  };
  std::set<int> ended;
  for (const Allocation& one : retired) {
    if (one.task_id != row.id) continue;
    require(!is_in_row(one.number) && ended.insert(one.number).second, "a commit writes a row once", row.id);
    require(one.state == AllocationState::Terminated, "only an ended allocation is retired", row.id);
  }
  for (const Allocation& one : stored.allocations)
    require(is_in_row(one.number) || ended.contains(one.number), "each allocation's end is stored", row.id);
  on_board_change(stored, row);
  stored = std::move(row);
}

void Database::save_log_counts(const Task& logged) {
  Task& stored = boards.contains(logged.id) ? static_cast<Task&>(boards.at(logged.id)) : jobs.at(logged.id);
  stored.log_count = logged.log_count;
  for (const Allocation& one : logged.allocations) {
    const auto found = std::ranges::find(stored.allocations, one.number, &Allocation::number);
    if (found != stored.allocations.end()) found->logs_received = one.logs_received;
  }
}

}  // namespace tbhub::sim
