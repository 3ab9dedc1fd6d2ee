#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "common/protocol/messages.hpp"
#include "master/core/model/agent.hpp"
#include "master/core/model/policy.hpp"

namespace tbhub::master {

/// A queued task's place in line.
struct QueueEntry {
  int priority;
  Time queued_at;
  std::string task_id;
  std::strong_ordering operator<=>(const QueueEntry&) const = default;
};

/// A queued board's place among those of its owner. Somebody is waiting to look at one that wakes.
struct BoardQueueEntry {
  bool is_launch;
  QueueEntry place;
  std::strong_ordering operator<=>(const BoardQueueEntry&) const = default;
};

/// What decides whose turn it is in the queue of boards.
struct Turn {
  int slots_held = 0;
  /// Counts the placements up to the owner's last.
  std::int64_t last_placement = 0;
};

/// A time at which to look at something again. It is checked when due, so none needs cancelling.
struct Reminder {
  enum class Kind : std::uint8_t { Idle, Expiry, BackOff, AgentLost, Drain, JobDeadline };
  Time due;
  Kind kind;
  std::string id;
  std::strong_ordering operator<=>(const Reminder&) const = default;
};

struct State {
  Policy policy;
  OrganisationPtr organisation;
  std::unordered_map<std::string, Board> boards;
  std::unordered_map<std::string, Job> jobs;
  std::map<std::string, Agent> agents;

  // Derived from the above, so that an event need not look at every board.
  /// By pool and owner.
  std::map<std::string, std::map<int, std::set<BoardQueueEntry>>> queues;
  /// By owner.
  std::map<int, Turn> turns;
  std::int64_t placements = 0;
  std::map<std::string, std::set<QueueEntry>> job_queues;
  std::set<Reminder> reminders;
  std::unordered_multimap<std::string, std::string> boards_by_fingerprint;
  std::unordered_map<std::string, std::string> boards_by_launch_key;
  /// The boards that are meant to run, by owner and by workspace.
  std::map<int, std::set<std::string>> live_by_owner;
  std::map<int, std::set<std::string>> live_by_workspace;
  /// The jobs that have not ended, likewise.
  std::map<int, std::set<std::string>> jobs_by_owner;
  std::map<int, std::set<std::string>> jobs_by_workspace;
};

/// Something that has happened to a board, for the metrics.
struct Milestone {
  enum class Kind : std::uint8_t { Placed, Launched, Woken, Restarted, Culled, Failed };
  Kind kind;
  Duration taken{};
};

/// What a series of events did. The caller stores the changes first, and only then acts.
struct Outcome {
  /// To store, or to delete if the state no longer has them.
  std::set<std::string> changed_tasks;
  std::set<std::string> changed_agents;
  /// Changed only in their counts of log lines.
  std::set<std::string> logged_tasks;
  /// Changed only in what is not stored.
  std::set<std::string> touched_tasks;
  std::set<std::string> touched_agents;
  std::vector<Allocation> retired;
  std::vector<TaskLog> logs;
  std::vector<Milestone> milestones;
  /// With the agent to send each to.
  std::vector<std::pair<std::string, protocol::MasterMessage>> messages;
};

/// The answer to a user's event.
struct Receipt {
  std::string board_id;
  bool reused = false;
  /// How many lines the board's log had before the event.
  std::int64_t log_offset = 0;
  int capture_id = 0;
};

}  // namespace tbhub::master
