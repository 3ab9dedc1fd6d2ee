#pragma once

#include "agent/allocation/log/log_file.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

struct LogRules {
  std::int64_t max_bytes = protocol::kMaxBoardLogBytes;
  /// This is an average. A burst may have ten seconds' worth.
  std::int64_t max_lines_per_second = 2000;
  /// The launcher begins a line with its level. A job's lines stay as they are.
  bool strips_levels = true;
};
constexpr LogRules kRankLogRules{protocol::kMaxRankLogBytes, 20000, false};

/// An allocation's log. It is kept on disk so that, after a restart, each line still has the position by
/// which the master tells a repeat. Not safe for concurrent use.
class AllocationLog {
 public:
  explicit AllocationLog(LogRules rules = {}) : rules_(rules), file_(rules.max_bytes) {}

  /// Loads the lines that the file has, and appends to the file from now on.
  void attach(const Path& file);
  void add_note(protocol::LogLevel level, std::string_view text);
  /// Adds a line that the container printed. Of the lines that come too fast, only the last are kept, and
  /// held back.
  void add_output(Time time, std::string_view text);
  /// Adds the lines that are held back.
  void flush();
  void skip_to(std::int64_t position) { file_.skip_to(position); }

  [[nodiscard]] std::int64_t count() const { return file_.count(); }
  /// Returns the lines of one message, from a position below `count()` on. A note stands for any that are
  /// gone.
  protocol::Logs read(std::int64_t position);

  [[nodiscard]] Time last_output_time() const { return last_output_time_; }
  /// The launcher's own account of its failure, or nothing.
  [[nodiscard]] const std::string& last_error() const { return last_error_; }
  /// The container's last lines.
  [[nodiscard]] Strings tail() const { return {tail_.begin(), tail_.end()}; }

 private:
  static constexpr std::int64_t kBurstSeconds = 10;

  void keep_output(Time time, std::string_view text);
  void remember_output(const protocol::LogLine& line);
  void store(const protocol::LogLine& line, bool is_output);

  LogRules rules_;
  LogFile file_;
  std::deque<std::string> tail_;
  Time last_output_time_;
  std::string last_error_;
  /// How many more lines the log takes, as of `credited_at_`.
  std::int64_t credit_ = kBurstSeconds * rules_.max_lines_per_second;
  Time credited_at_;
  std::deque<std::pair<Time, std::string>> held_;
  std::int64_t dropped_ = 0;
};

}  // namespace tbhub::agent
