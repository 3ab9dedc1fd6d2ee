#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/base/fields.hpp"
#include "common/protocol/agent_info.hpp"
#include "common/protocol/allocation.hpp"
#include "common/protocol/feed.hpp"
#include "common/protocol/job.hpp"
#include "common/protocol/path_status.hpp"
#include "common/protocol/profiling.hpp"
#include "common/protocol/upload.hpp"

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
TBHUB_FIELDS(Hello, info, allocations, sent_at_us)

struct Report {
  std::string allocation_id;
  /// A job's rank is `Starting` while it is prepared, and waits for the order to start.
  Phase phase = Phase::Pulling;
  Exit exit;
  /// Where that rank's peers will reach it.
  int port = 0;
  /// The allocation's own gateway, if it does not use its agent's.
  GatewayAddress gateway;
};
TBHUB_FIELDS(Report, allocation_id, phase, exit, port, gateway)

struct SourcesReport {
  std::string allocation_id;
  std::vector<SourceStatus> sources;
};
TBHUB_FIELDS(SourcesReport, allocation_id, sources)

/// An allocation sends its next `Logs` only after the master has answered the last with `LogsStored`.
struct Logs {
  std::string allocation_id;
  /// How many of the allocation's lines come before these.
  std::int64_t offset = 0;
  std::vector<LogLine> lines;
};
TBHUB_FIELDS(Logs, allocation_id, offset, lines)

/// The answer to a message that has a `request_id`.
struct Answer {
  std::int64_t request_id = 0;
  std::vector<PathStatus> paths;
  Usage usage;
  std::vector<RankSample> samples;
  std::vector<PieceResult> pieces;
};
TBHUB_FIELDS(Answer, request_id, paths, usage, samples, pieces)

/// The answer to a `CloseIfIdle`.
struct Idleness {
  std::string allocation_id;
  std::int64_t idle_us = 0;
  bool is_closed = false;
};
TBHUB_FIELDS(Idleness, allocation_id, idle_us, is_closed)

struct CaptureReport {
  std::string allocation_id;
  int capture_id = 0;
  RankCapture result;
};
TBHUB_FIELDS(CaptureReport, allocation_id, capture_id, result)

using AgentMessage = std::variant<Hello, Report, SourcesReport, Logs, Answer, Idleness, CaptureReport>;

// From the master.

/// What a job needs to know to call the master as a user does.
struct UserAccess {
  bool allows_plain_http = false;
  /// The master's certificate is from the cluster's own authority.
  bool has_own_certificate = false;
  bool has_external_url = false;
};
TBHUB_FIELDS(UserAccess, allows_plain_http, has_own_certificate, has_external_url)

struct Welcome {
  std::string cluster_id;
  /// What a board with no config of its own runs in, for the agent to keep warm.
  AllocationSpec default_spec;
  /// The epoch is higher for each later leader. An agent does not go back to a lower one.
  std::int64_t epoch = 0;
  UserAccess user_access;
};
TBHUB_FIELDS(Welcome, cluster_id, default_spec, epoch, user_access)

/// Start this allocation or, if it exists, give it these sources; and report on it.
struct Run {
  AllocationSpec spec;
  std::int64_t logs_received = 0;
};
TBHUB_FIELDS(Run, spec, logs_received)

/// End this allocation, and report on it.
struct Stop {
  std::string allocation_id;
  std::int64_t logs_received = 0;
  /// The board's requests in flight may finish first.
  bool is_graceful = false;
};
TBHUB_FIELDS(Stop, allocation_id, logs_received, is_graceful)

/// The master needs none of the allocation's first `count` log lines any more.
struct LogsStored {
  std::string allocation_id;
  std::int64_t count = 0;
};
TBHUB_FIELDS(LogsStored, allocation_id, count)

/// End this allocation and forget it.
struct Release {
  std::string allocation_id;
};
TBHUB_FIELDS(Release, allocation_id)

struct Stat {
  std::int64_t request_id = 0;
  Strings paths;
  Strings allowed_paths;
  UnixAccount account;
};
TBHUB_FIELDS(Stat, request_id, paths, allowed_paths, account)

/// Delete `folder`, a relative path, under `root`. The `Answer` says `Deleted` once it is gone.
struct DeleteFolder {
  std::int64_t request_id = 0;
  std::string root;
  std::string folder;
  Strings allowed_paths;
  Store store;
  UnixAccount account;
};
TBHUB_FIELDS(DeleteFolder, request_id, root, folder, allowed_paths, store, account)

/// Name the folders in a folder or under a store's prefix.
struct Browse {
  std::int64_t request_id = 0;
  std::string uri;
  /// Only folders whose names begin with this are listed.
  std::string beginning;
  Strings allowed_paths;
  Store store;
  UnixAccount account;
};
TBHUB_FIELDS(Browse, request_id, uri, beginning, allowed_paths, store, account)

struct Measure {
  std::int64_t request_id = 0;
  std::string allocation_id;
};
TBHUB_FIELDS(Measure, request_id, allocation_id)

/// Read this board's sources again soon, because the feed has changed or a viewer is waiting.
struct Refresh {
  std::string allocation_id;
};
TBHUB_FIELDS(Refresh, allocation_id)

/// If nobody has used the allocation for this long, turn its requests away until a `Reopen`, which also
/// follows each `Hello`. So no request can slip in between the decision to cull a board and the cull.
struct CloseIfIdle {
  std::string allocation_id;
  std::int64_t idle_us = 0;
};
TBHUB_FIELDS(CloseIfIdle, allocation_id, idle_us)

struct Reopen {
  std::string allocation_id;
};
TBHUB_FIELDS(Reopen, allocation_id)

/// Take one rank of a job this far, and report on it. Only `Prepare` begins an allocation, and the master
/// says `Start` only once it has stored that the agent holds it. So an agent that has lost its record runs
/// nothing twice.
struct RunJob {
  enum class Step : std::uint8_t { Prepare, Start, Stop };
  Step step = Step::Prepare;
  AllocationSpec container;
  RankSpec rank;
  std::int64_t logs_received = 0;
  /// The capture that is open for this rank.
  CaptureOrder capture;
  bool is_monitored = false;
  /// The monitor counts its time from here.
  std::int64_t submitted_at_us = 0;
};
TBHUB_FIELDS(RunJob, step, container, rank, logs_received, capture, is_monitored, submitted_at_us)

/// Tell how this job's ranks are doing.
struct SampleJob {
  std::int64_t request_id = 0;
  std::string job_id;
};
TBHUB_FIELDS(SampleJob, request_id, job_id)

/// Send a part of the file `path`, a relative one, under `root`. The `Answer` says `File` if it is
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
TBHUB_FIELDS(ReadFile, request_id, root, path, offset, length, allowed_paths, store, account)

/// Mirror a source with no TensorBoard, so that the master can fetch its summaries from the gateway as it
/// would from a board. The `Answer` says `Folder` once the gateway knows the reader.
struct OpenReader {
  std::int64_t request_id = 0;
  std::string reader_id;
  int owner_id = 0;
  SourceSpec source;
  /// For an experiment, these take the place of the feed, and have no records.
  std::vector<TrialUpdate> trials;
  Strings allowed_paths;
  UnixAccount account;
  std::int64_t memory_bytes = 0;
};
TBHUB_FIELDS(OpenReader, request_id, reader_id, owner_id, source, trials, allowed_paths, account,
             memory_bytes)

struct CloseReader {
  std::string reader_id;
};
TBHUB_FIELDS(CloseReader, reader_id)

/// From a Kubernetes agent to a pod's sidecar, whose master it is: the board's container has ended.
struct Ended {
  int code = 0;
  bool out_of_memory = false;
};
TBHUB_FIELDS(Ended, code, out_of_memory)

using MasterMessage = std::variant<Welcome, Run, Stop, Release, Stat, DeleteFolder, Refresh, Browse, Measure,
                                   CloseIfIdle, Reopen, RunJob, SampleJob, ReadFile, Ended, LogsStored,
                                   OpenReader, CloseReader, StorePieces>;

std::string encode(const AgentMessage& message);
std::string encode(const MasterMessage& message);
/// Returns whether `encode` has made the text from `Logs`, without the cost of parsing it.
bool holds_logs(std::string_view text);
/// The decoders throw on text that is no such message.
AgentMessage decode_agent_message(std::string_view text);
MasterMessage decode_master_message(std::string_view text);

}  // namespace tbhub::protocol
