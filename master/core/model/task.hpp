#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/time.hpp"
#include "common/protocol/allocation.hpp"
#include "master/core/model/user.hpp"

namespace tbhub::master {

enum class AllocationState : std::uint8_t { Queued, Pulling, Starting, Running, Terminating, Terminated };

/// `Moved` and `Restarted` end an allocation, but never a board.
enum class ExitReason : std::uint8_t {
  None,
  Idle,
  Killed,
  Failed,
  OutOfMemory,
  AgentLost,
  Moved,
  Restarted,
  Expired,
  /// Only for jobs.
  Completed
};

/// For the reasons that end a board.
inline bool is_failure(ExitReason reason) {
  return reason == ExitReason::Failed || reason == ExitReason::OutOfMemory;
}

/// The names that the API and the database use.
std::string_view to_string(AllocationState state);
std::string_view to_string(ExitReason reason);
AllocationState parse_allocation_state(std::string_view name);
ExitReason parse_exit_reason(std::string_view name);

/// One container's life on one agent.
struct Allocation {
  std::string task_id;
  int number = 0;
  AllocationState state = AllocationState::Queued;
  std::string agent_id;
  std::int64_t memory_limit = 0;
  std::int64_t memory_reservation = 0;
  Time queued_at;
  /// The end of a back-off.
  Time not_before;
  std::optional<Time> ready_at;
  std::optional<Time> ended_at;
  ExitReason exit_reason = ExitReason::None;
  std::string exit_message;
  /// How many log lines have come from the agent.
  std::int64_t logs_received = 0;
  /// It is terminating, but serves until its successor does.
  bool hands_over = false;
  /// If it has one of its own.
  protocol::GatewayAddress gateway;
  /// Not stored.
  bool is_wake = false;
  // Of a job's rank.
  Strings gpus;
  int port = 0;

  [[nodiscard]] std::string id() const { return task_id + "." + std::to_string(number); }
  [[nodiscard]] bool holds_slot() const {
    return state != AllocationState::Queued && state != AllocationState::Terminated;
  }
  /// Whether it is meant to run, now or soon.
  [[nodiscard]] bool active() const { return state < AllocationState::Terminating; }
};

/// The task ID at the front of an allocation's ID.
std::string task_of(std::string_view allocation_id);

/// Digests of an `Idempotency-Key` with its user, and of the body that it came with.
struct LaunchKey {
  std::string key;
  std::string body;
  bool reused = false;
};

/// What a board and a job have in common.
struct Task {
  std::string id;
  std::string name;
  int owner_id = 0;
  std::string owner_name;
  int workspace_id = kDefaultWorkspaceId;
  /// Of the launch that made it and the latest that reused it, where they had one.
  std::vector<LaunchKey> launch_keys;
  Time created_at;
  /// `None` while it is meant to run, and `Idle` while a board sleeps.
  ExitReason exit_reason = ExitReason::None;
  std::string exit_message;
  std::optional<Time> ended_at;
  std::int64_t log_count = 0;
  /// Never empty. A board has its latest, and before it any that are still stopping; a job one for each rank.
  std::vector<Allocation> allocations;

  // Not stored.
  std::string wait_reason;

  [[nodiscard]] Ownership ownership() const { return {owner_id, workspace_id}; }
};

struct TaskLog {
  std::string task_id;
  /// Counts from 1 within the task.
  std::int64_t number = 0;
  int allocation = 0;
  /// Empty for the master's own lines.
  std::string agent_id;
  protocol::LogLine line;
  /// If set, this stands for the last `line_count` lines of that stored batch, and `number` is the last
  /// one's.
  std::int64_t batch = 0;
  std::int64_t line_count = 1;
};

}  // namespace tbhub::master
