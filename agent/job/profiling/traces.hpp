#pragma once

#include <stop_token>

#include "agent/job/profiling/trainers.hpp"
#include "common/base/files.hpp"
#include "common/base/text.hpp"

/// The files that trainers leave. The agent never parses one.
namespace tbhub::agent {

constexpr std::int64_t kMaxTraceBytes = kGiB;
constexpr std::size_t kMaxTracesPerRank = 16;

struct FoundTraces {
  /// By their names.
  std::map<std::string, Fd> finished;
  /// Of all, finished or not.
  std::set<int> writers;
  std::size_t unfinished = 0;
  /// The limit that they have passed, if any.
  std::string limit_exceeded;
};

/// Those in one folder of the hook folder.
FoundTraces find_traces(const Path& hook_folder, const std::string& name);

/// Where a capture stands on one rank.
struct CaptureTimes {
  /// When it was armed, or a hook was last heard.
  Time heard_at;
  /// When the number of finished traces last grew.
  Time grown_at;
  Time deadline;
  bool has_rank_ended = false;
};

/// `Done` means that the finished traces are all that will come. It is a pure function.
protocol::RankCapture judge_capture(const FoundTraces& found, const Trainers::Outlook& outlook,
                                    const CaptureTimes& times, Time time);

/// Throws if the trace outgrows its limit.
void compress_trace(const Fd& trace, const Fd& compressed, const std::stop_token& stop);

}  // namespace tbhub::agent
