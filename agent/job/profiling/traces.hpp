#pragma once

#include <stop_token>

#include "agent/job/profiling/trainers.hpp"
#include "common/base/files.hpp"
#include "common/base/text.hpp"

/// The trace files that trainers write. The agent never parses one.
namespace tbhub::agent {

constexpr std::int64_t kMaxTraceBytes = kGiB;
constexpr std::size_t kMaxTracesPerRank = 16;

struct FoundTraces {
  /// The finished traces, keyed by file name.
  std::map<std::string, Fd> finished;
  /// The IDs of the processes that have written a trace, finished or not.
  std::set<int> writers;
  std::size_t unfinished = 0;
  /// Says which limit the traces have passed, if any.
  std::string limit_exceeded;
};

/// Returns the traces in one subfolder of the hook folder.
FoundTraces find_traces(const Path& hook_folder, const std::string& name);

/// The times that decide the state of a capture on one rank.
struct CaptureTimes {
  /// When the capture began, or a hook last polled.
  Time heard_at;
  /// When the number of finished traces last grew.
  Time grown_at;
  Time deadline;
  bool has_rank_ended = false;
};

/// Decides a capture's state, as a pure function. `Done` means that the finished traces are all that will
/// come.
protocol::RankCapture capture_state(const FoundTraces& found, const Trainers::CaptureProgress& progress,
                                    const CaptureTimes& times, Time time);

/// Throws if the trace outgrows its limit.
void compress_trace(const Fd& trace, const Fd& compressed, const std::stop_token& stop);

}  // namespace tbhub::agent
