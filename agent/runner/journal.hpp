#pragma once

#include <deque>

#include "common/base/files.hpp"
#include "common/base/time.hpp"
#include "common/protocol/allocation.hpp"

namespace tbhub::agent {

struct JournalRules {
  std::int64_t max_bytes = 4 * kMiB;
  int max_lines_per_second = 2000;
  /// The launcher begins a line with its level. A job's lines stay as they are.
  bool strips_levels = true;
};
constexpr JournalRules kJobJournal{32 * kMiB, 20000, false};

/// An allocation's log. It is kept on disk so that, after a restart, each line still has the position by
/// which the master tells a repeat. Not safe for concurrent use.
class Journal {
 public:
  explicit Journal(JournalRules rules = {}) : rules_(rules) {}

  /// Takes up the lines that the file has, and adds to it from now on.
  void attach(const Path& file);

  void add_note(protocol::LogLevel level, std::string_view text);
  /// A line that the container printed.
  void add_output(Time time, std::string_view text);

  [[nodiscard]] const std::vector<protocol::LogLine>& lines() const { return lines_; }
  [[nodiscard]] Time last_output_time() const { return last_output_time_; }
  /// The launcher's own account of its failure, or nothing.
  [[nodiscard]] const std::string& last_error() const { return last_error_; }
  /// The container's last lines, also when the log was too full to take them.
  [[nodiscard]] Strings tail() const { return {tail_.begin(), tail_.end()}; }

 private:
  void remember_output(const protocol::LogLine& line);
  void append(protocol::LogLine line, bool is_output);
  void store(protocol::LogLine line, bool is_output);

  JournalRules rules_;
  Fd file_;
  std::int64_t bytes_ = 0;
  std::vector<protocol::LogLine> lines_;
  std::deque<std::string> tail_;
  Time last_output_time_;
  std::string last_error_;
  Time second_began_;
  int lines_this_second_ = 0;
};

}  // namespace tbhub::agent
