#include "master/core/scheduler/step.hpp"

#include "common/base/check.hpp"

namespace tbhub::master::scheduler {

Allocation* allocation_with_id(Task& task, std::string_view allocation_id) {
  const std::int64_t number = parse_integer(allocation_id.substr(allocation_id.find('.') + 1)).value_or(0);
  const auto found = std::ranges::lower_bound(task.allocations, number, {}, &Allocation::number);
  return found == task.allocations.end() || found->number != number ? nullptr : &*found;
}

Board* Step::find_board(const std::string& id) const {
  const auto found = state.boards.find(id);
  return found == state.boards.end() ? nullptr : &found->second;
}

Job* Step::find_job(const std::string& id) const {
  const auto found = state.jobs.find(id);
  return found == state.jobs.end() ? nullptr : &found->second;
}

Board& Step::requested_board(const std::string& id) {
  Board* board = find_board(id);
  if (board == nullptr) throw Error(Code::NotFound, "there is no board {}", quote(id));
  receipt = {.board_id = id, .log_offset = board->log_count};
  return *board;
}

Job& Step::requested_job(const std::string& id) const {
  Job* job = find_job(id);
  if (job == nullptr) throw Error(Code::NotFound, "there is no job {}", quote(id));
  return *job;
}

Placed Step::find_placed(const std::string& agent_id, const std::string& allocation_id) const {
  const std::string task_id = task_of(allocation_id);
  Placed placed{.board = find_board(task_id)};
  if (placed.board == nullptr) placed.job = find_job(task_id);
  if (placed.board == nullptr && placed.job == nullptr) return {};
  placed.allocation = allocation_with_id(placed.task(), allocation_id);
  const bool is_there = placed.allocation != nullptr && placed.allocation->holds_slot() &&
                        placed.allocation->agent_id == agent_id;
  return is_there ? placed : Placed();
}

Placed Step::placed_on(const Agent& agent, const std::string& allocation_id) const {
  const Placed placed = find_placed(agent.id, allocation_id);
  CHECK(placed.allocation != nullptr);
  return placed;
}

Permissions Step::permissions_of(const Task& task) const {
  return {policy, state.organisation, task.ownership()};
}

void Step::log(Task& task, protocol::LogLevel level, std::string_view text) {
  outcome.logs.push_back({.task_id = task.id,
                          .number = ++task.log_count,
                          .allocation = task.allocations.back().number,
                          .line = {to_micros(now), level, printable(text)}});
  outcome.changed_tasks.insert(task.id);
}

void Step::remind(Time due, Reminder::Kind kind, const std::string& id) {
  state.reminders.insert({due, kind, id});
}

void Step::enqueue(QueuePosition position) {
  pools_to_place.insert(position.pool);
  tasks_to_explain.insert(position.entry.task_id);
  state.ledger.enqueue(std::move(position));
}

void Step::dequeue(Task& task, const QueuePosition& position) {
  state.ledger.dequeue(position);
  pools_to_place.insert(position.pool);  // The task may have held others back.
  tasks_to_explain.erase(task.id);
  task.wait_reason.clear();
}

void Step::revisit_queues(const std::string& pool) {
  pools_to_place.insert(pool);
  for (const TaskKind kind : {TaskKind::Board, TaskKind::Job}) {
    for (const auto& [key, line] : state.ledger.queue(kind, pool)) {
      for (const QueueEntry& entry : line) tasks_to_explain.insert(entry.task_id);
    }
  }
}

void Step::reserve(const Reservation& reservation) {
  Agent& agent = state.agents.at(reservation.allocation.agent_id);
  state.ledger.reserve(agent, reservation);
  outcome.touched_agents.insert(agent.id);
}

void Step::release(const Reservation& reservation) {
  Agent& agent = state.agents.at(reservation.allocation.agent_id);
  state.ledger.release(agent, reservation);
  outcome.touched_agents.insert(agent.id);
  send(agent.id, protocol::Release{reservation.allocation.id()});
  pools_to_place.insert(agent.info.pool);
}

}  // namespace tbhub::master::scheduler
