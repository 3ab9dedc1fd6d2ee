#pragma once

#include <functional>
#include <mutex>

#include "agent/allocation/log/allocation_log.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

/// Drops the message if the link is down.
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
  void handle(const protocol::LogsStored& news);

  void note(protocol::LogLevel level, std::string_view text);
  void output(Time time, std::string_view text);
  /// For every few seconds, so that the last lines of a flood show even if no more come.
  void flush();
  /// From now on only the end waits for the lines before it. Behind other users' floods of lines, that wait
  /// takes longer than a start in a warm container does.
  void hurry();
  void set_phase(protocol::Phase phase, protocol::Exit exit = {});
  /// It goes out with the next phase.
  void set_port(int port);
  void set_sources(std::vector<protocol::SourceStatus> sources);
  void set_capture(int id, const protocol::RankCapture& result);

  [[nodiscard]] Time last_output_time() const;
  /// The launcher's own last error or else `fallback`, and then the container's last lines.
  [[nodiscard]] std::string explain(const std::string& fallback, bool prefer_launcher);

 private:
  /// The next lines, or the phase, if their time has come.
  void send_what_is_due();
  [[nodiscard]] std::int64_t lines_before_report() const;

  mutable std::mutex mutex_;
  AllocationLog log_;
  protocol::Report report_;
  std::vector<protocol::SourceStatus> sources_;
  protocol::CaptureReport capture_;
  Time sources_sent_at_;
  Time progress_noted_at_ = now();
  bool is_subscribed_ = false;
  std::int64_t lines_sent_ = 0;
  std::int64_t lines_stored_ = 0;
  /// While the master has not been told the phase, how many lines it must store first.
  std::optional<std::int64_t> report_after_;
  bool is_hurried_ = false;
  SendToMaster send_;
};

}  // namespace tbhub::agent
