#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/base/text.hpp"
#include "common/protocol/job.hpp"
#include "common/protocol/profiling.hpp"
#include "common/protocol/store.hpp"

/// What the master and an agent say to each other. No message needs to arrive exactly once: after
/// each `Hello` the master repeats what it wants, and the agent repeats what it knows.
namespace tbhub::protocol {

/// Changes only when an old peer would misread a message; unknown fields are ignored.
constexpr int kVersion = 1;
/// Rises when an agent learns new messages. A master sends an agent only those of its revision.
constexpr int kRevision = 2;

constexpr std::string_view kLinkPath = "/agent-link";
constexpr std::string_view kVersionHeader = "Tbhub-Protocol";
constexpr std::string_view kAgentIdHeader = "Tbhub-Agent-Id";
constexpr std::string_view kAgentKeyHeader = "Tbhub-Agent-Key";
/// New with each start of an agent, which tells a copy of it from its own next connection.
constexpr std::string_view kInstanceHeader = "Tbhub-Agent-Instance";
constexpr std::string_view kPoolHeader = "Tbhub-Pool";
constexpr std::string_view kGatewaySecretHeader = "Tbhub-Gateway-Secret";
constexpr std::string_view kAllocationHeader = "Tbhub-Allocation";
/// Within a board. The gateway counts a request for it as activity, and answers it itself.
constexpr std::string_view kHeartbeatPath = "/_tbhub/heartbeat";

/// What `deploy/build-image` builds. It is never pulled: the name is ours in no registry.
constexpr std::string_view kDefaultImage = "tbhub-tensorboard:latest";

/// Whether an agent's or pool's name is safe in URLs, labels and file names.
bool is_valid_name(std::string_view name);
constexpr std::string_view kNameRule = "use 1 to 128 letters, digits, dots, dashes and underscores";

struct SourceSpec {
  /// The folder of the board's tree that holds this source's runs; empty for the top.
  std::string name;
  std::string uri;
  /// If set, the master's feed names the folders, and `uri` is only for show.
  int experiment_id = 0;
  /// Which folders under `uri` count, if not all.
  std::string glob;
  /// Patterns for the names of runs.
  Strings include;
  Strings exclude;
  /// For a `uri` that is no path.
  Store store;
  /// Changes when the feed would tell of other trials or stores than it has.
  std::string feed_version;

  bool operator==(const SourceSpec&) const = default;
};

struct Mount {
  std::string host_path;
  std::string container_path;
  bool read_only = true;
  /// The operator's own, which need not lie in the allowed paths.
  bool trusted = false;

  bool operator==(const Mount&) const = default;
};

/// A Unix account, by its name, its numbers or both. With neither, it is the agent's own.
struct UnixAccount {
  std::string user;
  std::string group;
  int uid = -1;
  int gid = -1;

  [[nodiscard]] bool empty() const { return user.empty() && uid < 0; }
  bool operator==(const UnixAccount&) const = default;
};

/// In an allowed path, this stands before the part that a user may be able to replace with a link.
constexpr std::string_view kUntrustedFrom = "/./";

struct AllocationSpec {
  std::string id;
  std::string task_id;
  std::vector<SourceSpec> sources;
  Strings allowed_paths;
  std::string image;
  bool force_pull = false;
  Strings tensorboard_args;
  /// `NAME=value` pairs. Of two with one name, the later counts.
  Strings environment;
  std::vector<Mount> mounts;
  Strings writable_paths;
  std::int64_t memory_bytes = 0;
  double cpus = 0;
  int max_processes = 0;
  std::int64_t pull_timeout_ms = 0;
  std::int64_t start_timeout_ms = 0;
  /// With whose rights its paths are read.
  UnixAccount account;
  /// What placement counts of its limit.
  std::int64_t reserved_bytes = 0;
};

enum class Phase : std::uint8_t { Pulling, Starting, Running, Exited };

enum class ExitCause : std::uint8_t {
  Stopped,
  /// It never served, and another try would end the same way.
  StartFailed,
  Crashed,
  OutOfMemory,
  /// A job's command succeeded.
  Finished,
};

struct Exit {
  ExitCause cause = ExitCause::Stopped;
  std::string message;
  /// Of a job's command, or -1.
  int code = -1;
};

enum class SourceState : std::uint8_t { Syncing, Ok, Empty, Error };
std::string_view to_string(SourceState state);

struct SourceStatus {
  SourceState state = SourceState::Syncing;
  std::string message;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::int64_t synced_at_us = 0;
  /// Made to object stores.
  std::int64_t requests = 0;
  /// The source's, because a report may cross a change of the list.
  std::string name;
};

enum class LogLevel : std::uint8_t { Info, Warning, Error };

struct LogLine {
  std::int64_t time_us = 0;
  LogLevel level = LogLevel::Info;
  std::string text;
};

/// How masters reach a board.
struct GatewayAddress {
  std::string host;
  /// Zero means that there is none.
  int port = 0;
  std::string secret;
  /// Of its certificate. Empty if it speaks no TLS.
  std::string fingerprint;
};

struct AgentInfo {
  std::string version;
  std::string pool;
  std::string runtime;
  std::int64_t memory_bytes = 0;
  /// Paths that hold the same files on every agent that lists them.
  Strings shared_roots;
  Strings local_roots;
  /// Empty means the address that the link came from.
  std::string gateway_host;
  int gateway_port = 0;
  std::string gateway_secret;
  /// Of the gateway's certificate. Empty if it speaks no TLS.
  std::string gateway_fingerprint;
  int revision = 0;
  JobCapacity jobs;
  /// How far its clock was ahead of the master's when it connected. The master works that out.
  std::int64_t clock_offset_us = 0;

  /// Whether its gateway knows when a board was last used, through whichever master.
  [[nodiscard]] bool tracks_activity() const { return revision >= 1; }
};

enum class PathState : std::uint8_t { Missing, Folder, NotFolder, Unreadable, Forbidden };

struct PathStatus {
  PathState state = PathState::Missing;
  std::string message;
  // For a `Browse`.
  Strings folders;
  bool has_event_files = false;
  bool is_partial = false;
  /// For a `ReadFile`, in base64.
  std::string content;
};

struct Usage {
  /// Zero if it could not be measured.
  std::int64_t memory_bytes = 0;
  // Since the container started.
  std::int64_t cpu_us = 0;
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
  std::int64_t received_bytes = 0;
  std::int64_t sent_bytes = 0;
};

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

struct Welcome {
  std::string cluster_id;
  /// What a board with no config of its own runs in, for the agent to keep warm.
  AllocationSpec usual;
  /// Higher for each later leader. An agent does not go back to a lower one.
  std::int64_t epoch = 0;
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
constexpr std::size_t kMaxBrowsedFolders = 500;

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
                                   CloseIfIdle, Reopen, RunJob, SampleJob, ReadFile, Ended>;
/// The least `AgentInfo::revision` that knows it.
int revision_of(const MasterMessage& message);

std::string encode(const AgentMessage& message);
std::string encode(const MasterMessage& message);
/// Both throw on text that is no such message.
AgentMessage decode_agent_message(std::string_view text);
MasterMessage decode_master_message(std::string_view text);

}  // namespace tbhub::protocol
