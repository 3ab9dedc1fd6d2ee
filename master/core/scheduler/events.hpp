#pragma once

#include <map>
#include <variant>

#include "common/protocol/messages.hpp"
#include "master/core/model/agent.hpp"
#include "master/core/model/job.hpp"
#include "master/core/model/policy.hpp"

/// Everything that can happen to the scheduler.
namespace tbhub::master::event {

struct Launch {
  /// The board has no allocations yet.
  Board board;
  /// Take the owner's newest board with the same fingerprint, and start it if it has ended.
  bool reuse = false;
  /// The user chose the board's name, so a reused board gets it too.
  bool is_named = false;
  /// A new board sleeps until its first request, where requests wake boards, and so needs no quota yet.
  bool may_sleep = false;
};

/// What is absent stays as it is.
struct Rename {
  std::string board_id;
  std::string by;
  std::optional<std::string> name;
  std::optional<std::string> description;
};

struct Kill {
  std::string board_id;
  std::string by;
};

struct Restart {
  std::string board_id;
  std::string by;
  Locations locations;
};

/// A share link is about to be made.
struct Share {
  std::string board_id;
};

struct Delete {
  std::string board_id;
};

/// Deletes those of the boards that have been dead since before that time.
struct Prune {
  Strings board_ids;
  Time before;
};

struct SetPriority {
  std::string board_id;
  int priority = 0;
};

struct SetSources {
  std::string board_id;
  std::string by;
  /// The board's fingerprint when the new list was worked out. If it has changed since, the event is refused.
  std::string fingerprint;
  std::vector<Source> sources;
};

/// Boards and jobs keep a copy of their experiment's name.
struct RenameExperiment {
  int experiment_id = 0;
  std::string name;
  std::string source_name;
};

/// Deletes the trials' jobs, takes the trials off boards, and deletes each board that shows nothing else. The
/// event is refused unless those jobs have ended.
struct DeleteTrials {
  int experiment_id = 0;
  /// An empty list means the experiment itself.
  std::vector<int> trial_ids;

  [[nodiscard]] bool covers(const Job& job) const {
    return job.spec->experiment_id == experiment_id &&
           (trial_ids.empty() || contains(trial_ids, job.spec->trial_id));
  }
};

/// Boards that have lost a right that they need go to sleep.
struct OrganisationChanged {
  OrganisationPtr organisation;
};

/// A request came for a board that may be asleep.
struct Wake {
  std::string board_id;
};

struct Submit {
  /// The job has no allocations yet. A known ID means that it has been submitted before.
  Job job;
  /// Only check whether the job would be accepted.
  bool is_dry_run = false;
};

struct Cancel {
  std::string job_id;
  std::string by;
};

/// The event is refused unless all these jobs have ended.
struct DeleteJobs {
  Strings job_ids;
};

/// The job's trial has been found to have such a point.
struct FoundNonFinite {
  std::string job_id;
  NonFinite point;
};

struct StartCapture {
  std::string job_id;
  /// A capture that names no ranks takes all that still run.
  Capture capture;
};

struct CancelCapture {
  std::string job_id;
  int capture_id = 0;
  std::string by;
};

struct SetMonitored {
  std::string job_id;
  bool is_on = false;
};

/// The config has been reloaded. The pools are the same.
struct PolicyChanged {
  std::shared_ptr<const Policy> policy;
};

/// Puts every board to sleep, and cancels every job.
struct SleepAll {
  std::string why;
};

/// Agents were asked where a board's paths are.
struct Located {
  std::string board_id;
  Locations locations;
};

struct AgentConnected {
  std::string agent_id;
  std::string key_digest;
  protocol::Hello hello;
};

struct AgentDisconnected {
  std::string agent_id;
};

/// An enrolled agent has dialled with another protocol version.
struct AgentAwaitsUpgrade {
  std::string agent_id;
  std::string instance;
};

struct ForgetAgent {
  std::string agent_id;
};

/// Disabling without draining puts the agent's boards to sleep, to wake elsewhere.
struct SetAgentEnabled {
  std::string agent_id;
  bool enabled = true;
  bool drain = false;
};

template <class Message>
struct FromAgent {
  std::string agent_id;
  Message message;
};

/// The counterpart of a `protocol::Logs` whose lines have been stored.
struct LoggedLines {
  std::string agent_id;
  std::string allocation_id;
  std::int64_t offset = 0;
  std::int64_t count = 0;
  /// The time of the last line.
  std::int64_t time_us = 0;
  /// The stored batch, or zero if the lines had to be dropped.
  std::int64_t batch = 0;
};

struct Logged {
  std::vector<LoggedLines> lines;
};

/// When boards were last used.
using Activity = std::vector<std::pair<std::string, Time>>;

/// Time has passed. `activity` is what this master has seen, at least of `scheduler::idle_candidates`.
struct Tick {
  Activity activity;
};

using Event =
    std::variant<Launch, Rename, Kill, Restart, Share, Delete, Prune, SetPriority, SetSources,
                 RenameExperiment, DeleteTrials, OrganisationChanged, PolicyChanged, SetAgentEnabled, Wake,
                 SleepAll, Located, AgentConnected, AgentDisconnected, AgentAwaitsUpgrade, ForgetAgent,
                 FromAgent<protocol::Report>, FromAgent<protocol::SourcesReport>, Logged,
                 FromAgent<protocol::Idleness>, Submit, Cancel, DeleteJobs, FoundNonFinite, StartCapture,
                 CancelCapture, SetMonitored, FromAgent<protocol::CaptureReport>, Tick>;

}  // namespace tbhub::master::event
