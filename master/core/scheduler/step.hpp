#pragma once

#include "master/core/model/permissions.hpp"
#include "master/core/scheduler/state.hpp"

namespace tbhub::master::scheduler {

/// An allocation that is on an agent, with its board or its job. All is null if there is no such allocation.
struct Placed {
  Allocation* allocation = nullptr;
  Board* board = nullptr;
  Job* job = nullptr;

  [[nodiscard]] Task& task() const { return board != nullptr ? static_cast<Task&>(*board) : *job; }
};

/// Null if the task has no allocation with that ID.
Allocation* allocation_with_id(Task& task, std::string_view allocation_id);

/// What the handling of one event works on, and the operations that boards and jobs share. It is private to
/// the scheduler.
struct Step {
  Step(State& whole, Time time, Outcome& result)
      : state(whole), policy(whole.policy), now(time), outcome(result) {}

  /// These two return null if there is no such task.
  [[nodiscard]] Board* find_board(const std::string& id) const;
  [[nodiscard]] Job* find_job(const std::string& id) const;
  /// These two throw if there is no such task. The first also notes the board in the receipt.
  Board& requested_board(const std::string& id);
  [[nodiscard]] Job& requested_job(const std::string& id) const;
  /// Finds an allocation only if it is on that agent and has not ended.
  [[nodiscard]] Placed find_placed(const std::string& agent_id, const std::string& allocation_id) const;
  /// For an ID that the ledger has booked on the agent.
  [[nodiscard]] Placed placed_on(const Agent& agent, const std::string& allocation_id) const;
  [[nodiscard]] Permissions permissions_of(const Task& task) const;

  /// Adds a line to the task's log, and marks the task as changed.
  void log(Task& task, protocol::LogLevel level, std::string_view text);
  template <class Message>
  void send(const std::string& agent_id, Message&& message) {
    outcome.messages.emplace_back(agent_id, std::forward<Message>(message));
  }
  void remind(Time due, Reminder::Kind kind, const std::string& id);

  void enqueue(QueuePosition position);
  void dequeue(Task& task, const QueuePosition& position);
  /// Places the pool's queued tasks again, and updates why they wait. A change in its agents calls for that.
  void revisit_queues(const std::string& pool);
  void reserve(const Reservation& reservation);
  /// Also tells the agent to forget the allocation.
  void release(const Reservation& reservation);

  State& state;
  const Policy& policy;
  const Time now;
  Outcome& outcome;
  Receipt receipt;
  // `apply` works these off after the event's handler.
  std::set<std::string> pools_to_place;
  std::set<std::string> tasks_to_explain;
};

}  // namespace tbhub::master::scheduler
