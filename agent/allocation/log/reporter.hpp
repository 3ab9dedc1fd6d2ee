#pragma once

#include <functional>

#include "agent/allocation/lifecycle/events.hpp"
#include "agent/allocation/log/allocation_log.hpp"
#include "common/base/mutex.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

/// This function drops the message if the link is down.
using SendToMaster = std::function<void(const protocol::AgentMessage&)>;

/// Tells the master about one allocation. Log lines go a message at a time, as fast as the master stores
/// them. A phase waits for the lines before it, so that an end never shows without them. Any thread may call
/// it.
class Reporter {
 public:
  Reporter(std::string allocation_id, protocol::Phase phase, SendToMaster send, LogRules rules = {})
      : log_(rules), report_{std::move(allocation_id), phase}, send_(std::move(send)) {}

  void open_log(const Path& file);
  /// Sends everything after the lines that the master has, and from then on each change.
  void subscribe(std::int64_t logs_received);
  /// Stays silent until the next `subscribe`, so that a new link carries no lines out of order.
  void unsubscribe();
  void handle(const protocol::LogsStored& stored);

  void note(protocol::LogLevel level, std::string_view text);
  void output(Time time, std::string_view text);
  /// Call this every few seconds, so that the last lines of a flood show even if no more come.
  void flush();
  /// From now on, only the `Exited` phase waits until the master has stored the lines before it. While other
  /// users flood the master with lines, that wait takes longer than a start in a warm container.
  void report_ahead_of_logs();
  void set_phase(protocol::Phase phase, protocol::Exit exit = {}, int port = 0);
  void set_sources(std::vector<protocol::SourceStatus> sources);
  void set_capture(int id, const protocol::RankCapture& result);

  [[nodiscard]] Time last_output_time() const;
  /// Returns what the log can say of a failure.
  [[nodiscard]] event::Diagnosis diagnose(bool is_disk_full);

 private:
  /// Sends the next lines, or the phase, if their time has come.
  void send_what_is_due() REQUIRES(mutex_);
  [[nodiscard]] std::int64_t lines_before_report() const REQUIRES(mutex_);

  mutable Mutex mutex_;
  AllocationLog log_ GUARDED_BY(mutex_);
  protocol::Report report_ GUARDED_BY(mutex_);
  std::vector<protocol::SourceStatus> sources_ GUARDED_BY(mutex_);
  protocol::CaptureReport capture_ GUARDED_BY(mutex_);
  Time sources_sent_at_ GUARDED_BY(mutex_);
  Time progress_noted_at_ GUARDED_BY(mutex_) = now();
  bool is_subscribed_ GUARDED_BY(mutex_) = false;
  std::int64_t lines_sent_ GUARDED_BY(mutex_) = 0;
  std::int64_t lines_stored_ GUARDED_BY(mutex_) = 0;
  /// While the master has not been told the phase, how many lines it must store first.
  std::optional<std::int64_t> report_after_ GUARDED_BY(mutex_);
  bool reports_ahead_of_logs_ GUARDED_BY(mutex_) = false;
  SendToMaster send_;
};

}  // namespace tbhub::agent
