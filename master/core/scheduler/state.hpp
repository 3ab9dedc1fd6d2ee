#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "common/protocol/messages.hpp"
#include "master/core/model/agent.hpp"
#include "master/core/model/policy.hpp"
#include "master/core/scheduler/ledger.hpp"

namespace tbhub::master {

/// A time at which to look at a task or an agent again. The reason is checked when the reminder is due, so no
/// reminder needs cancelling.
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

  // The rest is derived from the above, so that an event need not look at every task.
  scheduler::Ledger ledger;
  std::set<Reminder> reminders;
  std::unordered_multimap<std::string, std::string> boards_by_fingerprint;
  std::unordered_map<std::string, std::string> boards_by_launch_key;
};

/// Something that has happened to a board, for the metrics.
struct Milestone {
  enum class Kind : std::uint8_t { Placed, Launched, Woken, Restarted, Culled, Failed };
  Kind kind;
  Duration taken{};
};

/// What a series of events did. The caller stores the changes first, and only then acts.
struct Outcome {
  /// The rows to store, or to delete if the state no longer has them.
  std::set<std::string> changed_tasks;
  std::set<std::string> changed_agents;
  /// The tasks whose counts of log lines have changed.
  std::set<std::string> logged_tasks;
  /// The tasks and agents in which something has changed that is published but not stored.
  std::set<std::string> touched_tasks;
  std::set<std::string> touched_agents;
  /// Ended allocations that their boards no longer hold.
  std::vector<Allocation> retired;
  std::vector<TaskLog> logs;
  std::vector<Milestone> milestones;
  /// Each message comes with the ID of the agent to send it to.
  std::vector<std::pair<std::string, protocol::MasterMessage>> messages;
};

/// The answer to a user's event.
struct Receipt {
  /// Empty for an event about a job.
  std::string board_id;
  /// The launch or the submission found a task that existed already.
  bool reused = false;
  /// How many lines the board's log had before the event.
  std::int64_t log_offset = 0;
  int capture_id = 0;
  /// Set if the event has renamed the board.
  std::string former_name;
};

}  // namespace tbhub::master
