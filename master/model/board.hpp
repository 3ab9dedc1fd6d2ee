#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "common/base/time.hpp"
#include "master/model/user.hpp"

namespace tbhub::master {

/// Where a path was found. Until it is found anywhere, any agent whose roots cover it will do.
struct Location {
  bool shared = false;
  /// The agents that have it on a disk of their own.
  Strings agents;

  [[nodiscard]] bool found() const { return shared || !agents.empty(); }
  bool operator==(const Location&) const = default;
};

/// By path.
using Locations = std::map<std::string, Location>;

/// A folder, a prefix in a store, or an experiment.
struct Source {
  std::string name;
  /// Of a glob, the part before it. Empty for an experiment that has only stored metrics.
  std::string uri;
  Location location;
  int experiment_id = 0;
  /// None means all, now and later.
  std::vector<int> trial_ids;
  /// The experiment's folder in its storage, if it has any.
  std::string experiment_path;
  std::string glob;
  /// Patterns for the names of runs.
  Strings include;
  Strings exclude;
  /// Its name was made up, and changes with the other sources.
  bool has_default_name = false;
  Ownership experiment;
  /// With whose rights an experiment's `uri` is read.
  int placed_by = 0;

  /// Whether the board's agent must see `uri`. Any agent can read a store.
  [[nodiscard]] bool is_path() const { return uri.starts_with('/'); }
  [[nodiscard]] std::string full_uri() const { return join_path(uri, glob); }
};

/// What the user asked for. An empty or zero field follows the master's config, also when that changes.
struct BoardConfig {
  std::string description;
  std::optional<Duration> idle_timeout;
  /// Zero means no limit.
  Duration max_runtime{};
  Strings tensorboard_args;
  std::string image;
  bool force_pull = false;
  std::int64_t memory_bytes = 0;
  std::string agent_id;
  Strings environment;
  std::vector<protocol::Mount> mounts;
  /// A `process` agent would give its own rights to whoever sets the environment, so only admins may there.
  bool needs_container = false;
  // These two are always set.
  std::string pool;
  int priority = 0;
};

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
  Expired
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

struct Board {
  std::string id;
  std::string name;
  int owner_id = 0;
  std::string owner_name;
  int workspace_id = kDefaultWorkspaceId;
  std::vector<Source> sources;
  BoardConfig config;
  /// Equal for launches that ask for the same thing.
  std::string fingerprint;
  /// Of the launch that made it and the latest that reused it, where they had one.
  std::vector<LaunchKey> launch_keys;
  Time created_at;
  Time last_activity;
  /// `None` while it is meant to run, and `Idle` while it sleeps.
  ExitReason exit_reason = ExitReason::None;
  std::string exit_message;
  std::optional<Time> ended_at;
  /// Crashes since it last ran steadily.
  int crashes = 0;
  /// The limit after an out-of-memory exit, or 0.
  std::int64_t raised_memory = 0;
  /// How long its ended allocations have run since a person last started it.
  Duration runtime{};
  std::int64_t log_count = 0;
  /// The latest, and before it any that are still stopping. Never empty.
  std::vector<Allocation> allocations;

  // Not stored.
  std::string wait_reason;
  std::vector<protocol::SourceStatus> source_statuses;
  /// When this master first knew it to be running.
  Time watched_since;
  /// The agent that has its sources cached.
  std::string last_agent_id;
  /// The agent on which it has just failed.
  std::string failed_agent_id;
  /// Why the last request could not wake it, and when that was.
  std::optional<Error> wake_refusal;
  Time wake_refused_at;

  [[nodiscard]] Ownership ownership() const { return {owner_id, workspace_id}; }
  [[nodiscard]] const Allocation& current() const { return allocations.back(); }
  Allocation& current() { return allocations.back(); }
  /// The one that requests go to, or null.
  [[nodiscard]] const Allocation* routed() const;
  [[nodiscard]] bool at_rest() const { return current().state == AllocationState::Terminated; }
  [[nodiscard]] protocol::SourceStatus status_of(const Source& source) const;
  /// The user's own, or else the sources.
  [[nodiscard]] std::string description() const;
};

struct TaskLog {
  std::string task_id;
  /// Counts from 1 within the task.
  std::int64_t number = 0;
  int allocation = 0;
  /// Empty for the master's own lines.
  std::string agent_id;
  protocol::LogLine line;
};

}  // namespace tbhub::master
