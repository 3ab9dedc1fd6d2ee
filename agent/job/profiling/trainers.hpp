#pragma once

#include <map>
#include <set>

#include "agent/job/profiling/datagrams.hpp"
#include "agent/job/profiling/step_rate.hpp"

namespace tbhub::agent {

/// At most this many of a rank's processes are tracked, and so traced.
constexpr std::size_t kMaxTrainers = 256;

/// Tracks the processes of one rank, and decides which config each gets. It does no I/O.
class Trainers {
 public:
  struct CaptureProgress {
    /// How many processes should write a trace. It is zero if no process polls.
    std::size_t expected = 0;
    bool is_tracing = false;
    /// Why the capture has not begun, or with `is_impossible` why it never will.
    std::string reason;
    bool is_impossible = false;
  };

  /// Returns the reply, if one is due.
  std::string handle(const Datagram& datagram, Time time);

  /// `folder` is where the trainers are to write, as they see it.
  void begin_capture(const protocol::CaptureOrder& order, std::string folder);
  void end_capture();
  /// Notes that a file of the capture exists. `pid` is the process that wrote it, or zero if that is not
  /// known.
  void note_writer(int pid);
  [[nodiscard]] CaptureProgress progress(Time time) const;

  /// Returns the step rate of the process that last did a step.
  [[nodiscard]] StepRate step_rate() const;

 private:
  struct Process {
    Time seen_at;
    std::optional<Time> polled_at;
    std::optional<Counter> counter;
    StepRate step_rate;
    // These two belong to the open capture.
    std::optional<Time> config_sent_at;
    bool has_written = false;
  };
  struct Capture {
    protocol::CaptureOrder order;
    std::string folder;
    bool has_begun = false;
    bool is_past = false;
    /// The config for MindSpore's window of steps. MindSpore takes only step numbers, so a window that it
    /// missed is followed by another.
    std::string window;
    std::int64_t window_end = 0;
    int windows = 0;
  };
  enum class Timing : std::uint8_t { Early, Right, Past };

  Process* process(int pid, Time time);
  [[nodiscard]] const Process* latest(bool of_mindspore) const;
  [[nodiscard]] bool is_wanted(const Process& process) const;
  [[nodiscard]] static Timing timing(const protocol::CaptureOrder& order, const StepRate& step_rate,
                                     Time time);
  std::string config_for(Capture& capture, const KinetoPoll& poll, Process& sender, Time time) const;
  std::string config_for(Capture& capture, const MindSporePoll& poll, Time time) const;

  std::map<int, Process> processes_;
  std::optional<Time> mindspore_polled_at_;
  bool has_stale_window_ = false;
  std::optional<Capture> capture_;
};

}  // namespace tbhub::agent
