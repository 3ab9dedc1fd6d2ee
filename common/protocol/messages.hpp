#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/protocol/agent_info.hpp"
#include "common/protocol/allocation.hpp"
#include "common/protocol/job.hpp"
#include "common/protocol/path_status.hpp"
#include "common/protocol/profiling.hpp"

/// What the master and an agent say to each other. No message needs to arrive exactly once: after
/// each `Hello` the master repeats what it wants, and the agent repeats what it knows.
namespace tbhub::protocol {

// From an agent.

struct Hello {
  AgentInfo info;
  /// Every allocation that the agent holds, running or ended.
  Strings allocations;
  std::int64_t sent_at_us = 0;
};

struct Report {
  std::string allocation_id;
  /// A job's rank is `Starting` while it is prepared, and waits for the word to start.
  Phase phase = Phase::Pulling;
  Exit exit;
  /// Where that rank's peers will reach it.
  int port = 0;
  /// If the allocation has one of its own, in place of its agent's.
  GatewayAddress gateway;
};

struct SourcesReport {
  std::string allocation_id;
  std::vector<SourceStatus> sources;
};

/// The next of an allocation's messages of this kind waits for the `LogsStored` of the last.
struct Logs {
  std::string allocation_id;
  /// How many of the allocation's lines come before these.
  std::int64_t offset = 0;
  std::vector<LogLine> lines;
};

/// To a message that has a `request_id`.
struct Answer {
  std::int64_t request_id = 0;
  std::vector<PathStatus> paths;
  Usage usage;
  std::vector<RankSample> samples;
};

/// The answer to a `CloseIfIdle`.
struct Idleness {
  std::string allocation_id;
  std::int64_t idle_us = 0;
  bool is_closed = false;
};

struct CaptureReport {
  std::string allocation_id;
  int capture_id = 0;
  RankCapture result;
};

using AgentMessage = std::variant<Hello, Report, SourcesReport, Logs, Answer, Idleness, CaptureReport>;

// From the master.

/// What a job needs to know to call the master as a user does.
struct UserAccess {
  bool allows_plain_http = false;
  /// Its certificate is from the cluster's own authority.
  bool has_own_certificate = false;
  bool has_external_url = false;
};

struct Welcome {
  std::string cluster_id;
  /// What a board with no config of its own runs in, for the agent to keep warm.
  AllocationSpec usual;
  /// Higher for each later leader. An agent does not go back to a lower one.
  std::int64_t epoch = 0;
  UserAccess user_access;
};

/// Start this allocation or, if it exists, give it these sources; and report on it.
struct Run {
  AllocationSpec spec;
  std::int64_t logs_received = 0;
};

/// End this allocation, and report on it.
struct Stop {
  std::string allocation_id;
  std::int64_t logs_received = 0;
  /// Let its requests in flight finish first.
  bool is_patient = false;
};

/// The master needs none of the allocation's first `count` log lines any more.
struct LogsStored {
  std::string allocation_id;
  std::int64_t count = 0;
};

/// End this allocation and forget it.
struct Release {
  std::string allocation_id;
};

struct Stat {
  std::int64_t request_id = 0;
  Strings paths;
  Strings allowed_paths;
  UnixAccount account;
};

/// Delete `folder`, a relative path, under `root`. The `Answer` says `Missing` once it is gone.
struct DeleteFolder {
  std::int64_t request_id = 0;
  std::string root;
  std::string folder;
  Strings allowed_paths;
  Store store;
  UnixAccount account;
};

/// Name the folders in a folder or under a store's prefix.
struct Browse {
  std::int64_t request_id = 0;
  std::string uri;
  /// Only those whose names begin with this.
  std::string beginning;
  Strings allowed_paths;
  Store store;
  UnixAccount account;
};

struct Measure {
  std::int64_t request_id = 0;
  std::string allocation_id;
};

/// The feed has news for this allocation.
struct Refresh {
  std::string allocation_id;
};

/// If nobody has used the allocation for this long, turn its requests away until a `Reopen` or the link's
/// end. So none can slip in between the decision to cull a board and the cull.
struct CloseIfIdle {
  std::string allocation_id;
  std::int64_t idle_us = 0;
};

struct Reopen {
  std::string allocation_id;
};

/// Take one rank of a job this far, and report on it. Only `Prepare` begins an allocation, and the master
/// says `Start` only once it has stored that the agent holds it. So an agent that has lost its record runs
/// nothing twice.
struct RunJob {
  enum class Step : std::uint8_t { Prepare, Start, Stop };
  Step step = Step::Prepare;
  AllocationSpec container;
  RankSpec rank;
  std::int64_t logs_received = 0;
  /// The one that is open for this rank.
  CaptureOrder capture;
  bool is_monitored = false;
  /// From which the monitor counts its time.
  std::int64_t submitted_at_us = 0;
};

/// Tell how this job's ranks are doing.
struct SampleJob {
  std::int64_t request_id = 0;
  std::string job_id;
};

/// Send a part of the file `path`, a relative one, under `root`. The `Answer` says `NotFolder` if it is
/// there.
struct ReadFile {
  std::int64_t request_id = 0;
  std::string root;
  std::string path;
  std::int64_t offset = 0;
  std::int64_t length = 0;
  Strings allowed_paths;
  Store store;
  UnixAccount account;
};

/// From a Kubernetes agent to a pod's sidecar, whose master it is: the board's container has ended.
struct Ended {
  int code = 0;
  bool out_of_memory = false;
};

using MasterMessage = std::variant<Welcome, Run, Stop, Release, Stat, DeleteFolder, Refresh, Browse, Measure,
                                   CloseIfIdle, Reopen, RunJob, SampleJob, ReadFile, Ended, LogsStored>;

std::string encode(const AgentMessage& message);
std::string encode(const MasterMessage& message);
/// Both throw on text that is no such message.
/// Whether `encode` has made the text from `Logs`, without the cost of parsing it.
bool holds_logs(std::string_view text);
AgentMessage decode_agent_message(std::string_view text);
MasterMessage decode_master_message(std::string_view text);

}  // namespace tbhub::protocol
