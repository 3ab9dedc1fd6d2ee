#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/error.hpp"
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
  /// Only a job can complete.
  Completed
};

/// Applies to the reasons that end a board.
inline bool is_failure(ExitReason reason) {
  return reason == ExitReason::Failed || reason == ExitReason::OutOfMemory;
}

/// The names that the API and the database use.
std::string_view to_string(AllocationState state);
std::string_view to_string(ExitReason reason);
void from_string(std::string_view name, AllocationState& state);
void from_string(std::string_view name, ExitReason& reason);

/// Returns the value whose number is the name's place among `names`. Throws if the name is not there.
template <class Enum>
Enum enum_named(const auto& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(Code::Internal, "unknown state or reason {}", quote(name));
  return static_cast<Enum>(found - names.begin());
}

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
  /// The allocation is terminating, but serves until its successor does.
  bool hands_over = false;
  /// Set if the allocation has a gateway of its own, as a pod does.
  protocol::GatewayAddress gateway;
  /// Not stored.
  bool is_wake = false;
  // Only a job's rank has GPUs and a port.
  Strings gpus;
  int port = 0;

  [[nodiscard]] std::string id() const { return task_id + "." + std::to_string(number); }
  [[nodiscard]] bool holds_slot() const {
    return state != AllocationState::Queued && state != AllocationState::Terminated;
  }
  /// Whether the allocation is meant to run, now or soon.
  [[nodiscard]] bool active() const { return state < AllocationState::Terminating; }

  static void stored_fields(auto& self, auto&& field) {
    field("task_id", self.task_id);
    field("number", self.number);
    field("state", self.state);
    field("agent_id", self.agent_id);
    field("memory_limit", self.memory_limit);
    field("memory_reservation", self.memory_reservation);
    field("queued_at", self.queued_at);
    field("not_before", self.not_before);
    field("ready_at", self.ready_at);
    field("ended_at", self.ended_at);
    field("exit_reason", self.exit_reason);
    field("exit_message", self.exit_message);
    field("logs_received", self.logs_received);
    field("hands_over", self.hands_over);
    field("gateway", self.gateway, self.gateway.port != 0);
    const bool is_rank = self.port != 0 || !self.gpus.empty();
    field("rank_state.gpus", self.gpus, is_rank);
    field("rank_state.port", self.port, is_rank);
    field.unstored(self.is_wake);
  }
};

/// The task ID at the front of an allocation's ID.
std::string task_of(std::string_view allocation_id);

/// Digests of an `Idempotency-Key` with its user, and of the body that it came with.
struct LaunchKey {
  std::string key;
  std::string body;
  bool reused = false;
};
TBHUB_FIELDS(LaunchKey, key, body, reused)

/// What a board and a job have in common.
struct Task {
  std::string id;
  std::string name;
  int owner_id = 0;
  std::string owner_name;
  int workspace_id = kDefaultWorkspaceId;
  /// The idempotency keys of the launch that created this task, and of recent launches that reused it.
  std::vector<LaunchKey> launch_keys;
  Time created_at;
  /// `None` while the task is meant to run, and `Idle` while a board sleeps.
  ExitReason exit_reason = ExitReason::None;
  std::string exit_message;
  std::optional<Time> ended_at;
  std::int64_t log_count = 0;
  /// Never empty. A board has its latest allocation, after any that are still stopping. A job has one for
  /// each rank.
  std::vector<Allocation> allocations;

  // Not stored.
  std::string wait_reason;

  [[nodiscard]] Ownership ownership() const { return {owner_id, workspace_id}; }

  static void stored_fields(auto& self, auto&& field) {
    field("id", self.id);
    field("name", self.name);
    field("owner_id", self.owner_id);
    field("workspace_id", self.workspace_id);
    field("launch_keys", self.launch_keys);
    field("created_at", self.created_at);
    field("exit_reason", self.exit_reason);
    field("exit_message", self.exit_message);
    field("ended_at", self.ended_at);
    field("log_count", self.log_count);
    field.read_only("owner_name", self.owner_name);
    field.read_only("allocations", self.allocations);
    field.unstored(self.wait_reason);
  }
};

struct TaskLog {
  std::string task_id;
  /// Counts from 1 within the task.
  std::int64_t number = 0;
  int allocation = 0;
  /// Empty for the master's own lines.
  std::string agent_id;
  protocol::LogLine line;
  /// If set, the entry stands for the last `line_count` lines of that stored batch, and `number` is the last
  /// line's.
  std::int64_t batch = 0;
  std::int64_t line_count = 1;
};

}  // namespace tbhub::master
