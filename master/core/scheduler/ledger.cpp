#include "master/core/scheduler/ledger.hpp"

#include <cmath>

#include "common/base/check.hpp"

namespace tbhub::master::scheduler {
namespace {

std::size_t index_of(TaskKind kind) { return static_cast<std::size_t>(kind); }

template <class Map>
const typename Map::mapped_type& value_or_empty(const Map& map, const typename Map::key_type& key) {
  static const typename Map::mapped_type empty{};
  const auto found = map.find(key);
  return found == map.end() ? empty : found->second;
}

/// Leaves no empty set in the map.
template <class Map, class Value>
void erase_from(Map& sets, const typename Map::key_type& key, const Value& value) {
  const auto found = sets.find(key);
  if (found == sets.end()) return;
  found->second.erase(value);
  if (found->second.empty()) sets.erase(found);
}

std::set<std::string>& allocation_ids_of(Agent& agent, TaskKind kind) {
  return kind == TaskKind::Board ? agent.board_allocation_ids : agent.rank_ids;
}

}  // namespace

QueuePosition position_of(const Board& board) {
  const Allocation& allocation = board.current();
  const auto urgency = allocation.is_wake ? QueueEntry::Urgency::Wake : QueueEntry::Urgency::Normal;
  return {TaskKind::Board,
          board.config.pool,
          board.owner_id,
          {urgency, board.config.priority, allocation.queued_at, board.id}};
}

QueuePosition position_of(const Job& job) {
  return {TaskKind::Job,
          job.spec->pool,
          kSharedLine,
          {QueueEntry::Urgency::Normal, job.spec->priority, job.created_at, job.id}};
}

Reservation reservation_of(const Board& board, const Allocation& allocation) {
  return {TaskKind::Board, board.owner_id, allocation};
}

Reservation reservation_of(const Job& job, const Allocation& rank) {
  return {TaskKind::Job, job.owner_id, rank, millicpus_of(job.spec->group_of(rank_of(rank)).cpus)};
}

std::int64_t millicpus_of(double cpus) { return std::llround(cpus * 1000); }

void Ledger::enqueue(QueuePosition position) {
  queues_[index_of(position.kind)][position.pool][position.line].insert(std::move(position.entry));
}

void Ledger::dequeue(const QueuePosition& position) {
  // An empty queue stays, because placement holds a reference to it.
  erase_from(queues_[index_of(position.kind)][position.pool], position.line, position.entry);
}

const Queue& Ledger::queue(TaskKind kind, const std::string& pool) const {
  return value_or_empty(queues_[index_of(kind)], pool);
}

const Line& Ledger::line(TaskKind kind, const std::string& pool, int line) const {
  return value_or_empty(queue(kind, pool), line);
}

std::size_t Ledger::count_queued(TaskKind kind, int line) const {
  std::size_t count = 0;
  for (const auto& [pool, queue] : queues_[index_of(kind)]) count += value_or_empty(queue, line).size();
  return count;
}

void Ledger::reserve(Agent& agent, const Reservation& reservation) {
  const Allocation& allocation = reservation.allocation;
  CHECK(allocation.agent_id == agent.id);
  const bool is_new = allocation_ids_of(agent, reservation.kind).insert(allocation.id()).second;
  CHECK(is_new);
  agent.reserved_memory += allocation.memory_reservation;
  agent.reserved_millicpus += reservation.millicpus;
  agent.reserved_gpus.insert(allocation.gpus.begin(), allocation.gpus.end());
  if (reservation.kind == TaskKind::Board) ++turns_[reservation.owner_id].slots_held;
}

void Ledger::release(Agent& agent, const Reservation& reservation) {
  const Allocation& allocation = reservation.allocation;
  const bool was_reserved = allocation_ids_of(agent, reservation.kind).erase(allocation.id()) > 0;
  CHECK(was_reserved);
  agent.reserved_memory -= allocation.memory_reservation;
  agent.reserved_millicpus -= reservation.millicpus;
  for (const std::string& gpu : allocation.gpus) agent.reserved_gpus.erase(gpu);
  if (reservation.kind == TaskKind::Board) --turns_[reservation.owner_id].slots_held;
}

Turn Ledger::turn(int owner_id) const { return value_or_empty(turns_, owner_id); }

void Ledger::set_live(TaskKind kind, const Task& task, bool is_live) {
  for (const QuotaHolder holder : holders_of(task)) {
    if (is_live) {
      live_[index_of(kind)][holder].insert(task.id);
    } else {
      erase_from(live_[index_of(kind)], holder, task.id);
    }
  }
}

const std::set<std::string>& Ledger::live(TaskKind kind, QuotaHolder holder) const {
  return value_or_empty(live_[index_of(kind)], holder);
}

bool Ledger::agrees_with(const Ledger& other) const {
  const auto is_within = [](const Ledger& one, const Ledger& another) {
    for (const TaskKind kind : {TaskKind::Board, TaskKind::Job}) {
      for (const auto& [pool, queue] : one.queues_[index_of(kind)]) {
        if (queue != another.queue(kind, pool)) return false;
      }
    }
    return std::ranges::all_of(one.turns_, [&another](const auto& entry) {
      return entry.second.slots_held == another.turn(entry.first).slots_held;
    });
  };
  return live_ == other.live_ && is_within(*this, other) && is_within(other, *this);
}

}  // namespace tbhub::master::scheduler
