#include "agent/job/profiling/traces.hpp"

#include <isa-l/igzip_lib.h>

#include "agent/job/uploads/walk.hpp"
#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

using protocol::CaptureState;

constexpr std::string_view kSuffix = ".pt.trace.json";
/// Importing a framework can take this long.
constexpr Duration kHookTimeout = 20s;
/// An unfinished trace is given up after this long, because its process may have died.
constexpr Duration kUnfinishedTraceTimeout = 10s;

std::string too_large() {
  return fmt::format("a trace is over {}; ask for fewer steps, or for no stacks",
                     format_size(kMaxTraceBytes));
}

}  // namespace

FoundTraces find_traces(const Path& hook_folder, const std::string& name) {
  FoundTraces found;
  walk_files(hook_folder, [&](const FoundFile& file) {
    if (folder_of(file.path) != name || file.name.find(kSuffix) == std::string::npos) return;
    if (found.finished.size() + found.unfinished == kMaxTracesPerRank) {
      found.limit_exceeded =
          fmt::format("it wrote over {} traces, which is the limit of a rank", kMaxTracesPerRank);
      return;
    }
    if (file.status.st_size > kMaxTraceBytes) found.limit_exceeded = too_large();
    found.writers.insert(writer_of_trace(file.name));
    if (!file.name.ends_with(kSuffix)) {
      ++found.unfinished;
    } else if (Fd opened = file.open(); opened) {
      found.finished[file.name] = std::move(opened);
    }
  });
  return found;
}

protocol::RankCapture capture_state(const FoundTraces& found, const Trainers::CaptureProgress& progress,
                                    const CaptureTimes& times, Time time) {
  const auto verdict = [](CaptureState state, std::string message = "") {
    return protocol::RankCapture{.state = state, .message = std::move(message)};
  };
  if (!found.limit_exceeded.empty()) return verdict(CaptureState::Failed, found.limit_exceeded);
  const bool is_over = times.has_rank_ended || time >= times.deadline;
  if (!found.finished.empty()) {
    const std::size_t expected = std::max(progress.expected, found.finished.size() + found.unfinished);
    if (found.finished.size() == expected) return verdict(CaptureState::Done);
    if (is_over ||
        (found.finished.size() >= progress.expected && time - times.grown_at > kUnfinishedTraceTimeout))
      return verdict(CaptureState::Done, fmt::format("only {} of its {} processes finished a trace",
                                                     found.finished.size(), expected));
  }
  if (times.has_rank_ended)
    return verdict(CaptureState::Failed, "the rank ended before its trace was finished");
  if (progress.is_impossible) return verdict(CaptureState::Failed, progress.reason);
  if (progress.expected == 0 && !progress.is_tracing && (is_over || time - times.heard_at > kHookTimeout)) {
    return verdict(CaptureState::Failed,
                   "it has no profiler hook; that takes PyTorch 2.7 or later, or MindSpore with a "
                   "DynamicProfilerMonitor, once it is imported");
  }
  if (is_over) {
    const std::string what = progress.is_tracing ? "still tracing" : progress.reason;
    return verdict(CaptureState::Failed, what.empty() ? "its time ran out before it began to trace"
                                                      : "its time ran out while it was " + what);
  }
  return verdict(progress.is_tracing ? CaptureState::Tracing : CaptureState::Waiting, progress.reason);
}

void compress_trace(const Fd& trace, const Fd& compressed, const std::stop_token& stop) {
  std::vector<std::uint8_t> scratch(ISAL_DEF_LVL1_DEFAULT);
  std::string output(kMiB, '\0');
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->level = 1;
  stream->level_buf = scratch.data();
  stream->level_buf_size = static_cast<std::uint32_t>(scratch.size());
  for (std::int64_t read = 0, written = 0; stream->internal_state.state != ZSTATE_END;) {
    std::string input = read_at(trace, read, kMiB);
    read += std::ssize(input);
    if (read > kMaxTraceBytes) throw Error(Code::ResourceExhausted, "{}", too_large());
    if (stop.stop_requested()) throw Error(Code::Unavailable, "the agent is stopping");
    stream->next_in = reinterpret_cast<std::uint8_t*>(input.data());
    stream->avail_in = static_cast<std::uint32_t>(input.size());
    if (input.empty()) stream->end_of_stream = 1;
    for (bool is_full = true; is_full && stream->internal_state.state != ZSTATE_END;) {
      stream->next_out = reinterpret_cast<std::uint8_t*>(output.data());
      stream->avail_out = static_cast<std::uint32_t>(output.size());
      if (isal_deflate(stream.get()) != COMP_OK) throw Error(Code::Internal, "cannot compress the trace");
      const std::size_t size = output.size() - stream->avail_out;
      write_at(compressed, written, std::string_view(output).substr(0, size));
      written += static_cast<std::int64_t>(size);
      is_full = stream->avail_out == 0 || stream->avail_in > 0;
    }
  }
}

}  // namespace tbhub::agent
