#pragma once

#include <array>
#include <map>
#include <set>

#include "master/core/model/agent.hpp"
#include "master/core/model/job.hpp"

namespace tbhub::master::scheduler {

enum class TaskKind : std::uint8_t { Board, Job };

/// A queued task. Entries sort in the order in which their tasks are placed.
struct QueueEntry {
  /// A board that wakes goes first, because somebody is waiting to look at it.
  enum class Urgency : std::uint8_t { Wake, Normal };
  Urgency urgency;
  int priority;
  Time queued_at;
  std::string task_id;
  std::strong_ordering operator<=>(const QueueEntry&) const = default;
};

using Line = std::set<QueueEntry>;
/// The tasks of one kind that wait in one pool. Boards have a line for each owner's ID, and all jobs share
/// `kSharedLine`. No line is empty.
using Queue = std::map<int, Line>;
constexpr int kSharedLine = 0;

/// Where a task waits while it is queued.
struct QueuePosition {
  TaskKind kind;
  const std::string& pool;
  int line;
  QueueEntry entry;
};
QueuePosition position_of(const Board& board);
QueuePosition position_of(const Job& job);

/// What an allocation takes of its agent. The allocation itself names the memory and the GPUs.
struct Reservation {
  TaskKind kind;
  int owner_id;
  const Allocation& allocation;
  std::int64_t millicpus = 0;
};
Reservation reservation_of(const Board& board, const Allocation& allocation);
Reservation reservation_of(const Job& job, const Allocation& rank);
std::int64_t millicpus_of(double cpus);

/// A user or a workspace, against whose quota tasks count.
struct QuotaHolder {
  enum class Kind : std::uint8_t { User, Workspace };
  Kind kind;
  int id;
  std::strong_ordering operator<=>(const QuotaHolder&) const = default;
};

/// The task's owner and its workspace.
inline std::array<QuotaHolder, 2> holders_of(const Task& task) {
  return {{{QuotaHolder::Kind::User, task.owner_id}, {QuotaHolder::Kind::Workspace, task.workspace_id}}};
}

/// Live tasks count against quotas. A board is live while it is meant to run, and a job until it has ended.
inline bool is_live(const Board& board) { return board.exit_reason == ExitReason::None; }
inline bool is_live(const Job& job) { return !job.ended_at; }

/// What decides which owner's board is placed next.
struct Turn {
  int slots_held = 0;
  /// The number of the owner's last placement among those of all owners.
  std::int64_t last_placement = 0;
};

/// The bookkeeping for boards and jobs: which tasks wait, what each allocation takes of its agent, and which
/// tasks count against each quota. The ledger decides nothing. All of it follows from the stored tasks, so a
/// new leader builds it again.
class Ledger {
 public:
  /// Both do nothing if the queue is already as they would leave it.
  void enqueue(QueuePosition position);
  void dequeue(const QueuePosition& position);
  [[nodiscard]] const Queue& queue(TaskKind kind, const std::string& pool) const;
  /// Empty if no task waits there.
  [[nodiscard]] const Line& line(TaskKind kind, const std::string& pool, int line) const;
  /// Counts that line's tasks in all pools.
  [[nodiscard]] std::size_t count_queued(TaskKind kind, int line) const;

  /// These two alone change an agent's allocation IDs and reserved resources, which lie in the `Agent` so
  /// that the API can show them.
  void reserve(Agent& agent, const Reservation& reservation);
  void release(Agent& agent, const Reservation& reservation);

  [[nodiscard]] Turn turn(int owner_id) const;
  /// Puts the owner behind all others who hold as many slots.
  void end_turn(int owner_id) { turns_[owner_id].last_placement = ++placements_; }

  void set_live(TaskKind kind, const Task& task, bool is_live);
  [[nodiscard]] const std::set<std::string>& live(TaskKind kind, QuotaHolder holder) const;

  /// Whether both hold the same tasks and slots. The order of past placements does not count.
  [[nodiscard]] bool agrees_with(const Ledger& other) const;

 private:
  /// By pool, for each kind of task.
  std::array<std::map<std::string, Queue>, 2> queues_;
  std::array<std::map<QuotaHolder, std::set<std::string>>, 2> live_;
  /// By owner.
  std::map<int, Turn> turns_;
  std::int64_t placements_ = 0;
};

}  // namespace tbhub::master::scheduler
