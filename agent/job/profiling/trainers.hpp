#pragma once

#include <map>
#include <set>

#include "agent/job/profiling/datagrams.hpp"
#include "agent/job/profiling/pace.hpp"

namespace tbhub::agent {

/// How many of a rank's processes are followed, and so traced.
constexpr std::size_t kMaxTrainers = 256;

/// What is known of the processes of one rank, and what each is told. It does no I/O.
class Trainers {
 public:
  struct Outlook {
    /// How many processes owe a trace. Zero if nothing listens.
    std::size_t expected = 0;
    bool is_tracing = false;
    /// Why it has not begun, or with `is_impossible` why it never will.
    std::string reason;
    bool is_impossible = false;
  };

  /// Returns the reply, if one is due.
  std::string handle(const Datagram& datagram, Time time);

  /// `folder` is where the trainers are to write, as they see it.
  void arm(const protocol::CaptureOrder& order, std::string folder);
  void disarm();
  /// A file of the capture has been seen, from this process if it is known.
  void note_writer(int pid);
  [[nodiscard]] Outlook outlook(Time time) const;

  /// Of the process that last did a step.
  [[nodiscard]] StepPace pace() const;

 private:
  struct Process {
    Time seen_at;
    std::optional<Time> polled_at;
    std::optional<Counter> counter;
    StepPace pace;
    // Of the open capture.
    std::optional<Time> config_sent_at;
    bool has_written = false;
  };
  struct Capture {
    protocol::CaptureOrder order;
    std::string folder;
    bool has_begun = false;
    bool is_past = false;
    /// MindSpore takes only steps by their numbers, so a window that it missed is followed by another.
    std::string window;
    std::int64_t window_end = 0;
    int windows = 0;
  };
  enum class Timing : std::uint8_t { Early, Right, Past };

  Process* process(int pid, Time time);
  [[nodiscard]] const Process* latest(bool of_mindspore) const;
  [[nodiscard]] bool is_wanted(const Process& process) const;
  [[nodiscard]] static Timing timing(const protocol::CaptureOrder& order, const StepPace& pace, Time time);
  std::string config_for(Capture& capture, const KinetoPoll& poll, Process& sender, Time time) const;
  std::string config_for(Capture& capture, const MindSporePoll& poll, Time time) const;

  std::map<int, Process> processes_;
  std::optional<Time> mindspore_polled_at_;
  bool has_stale_window_ = false;
  std::optional<Capture> capture_;
};

}  // namespace tbhub::agent
