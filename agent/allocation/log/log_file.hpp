#pragma once

#include <deque>

#include "common/base/files.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent {

/// Numbered lines on disk, of which it keeps the beginning and the end. Lines that the disk has no room for
/// stay in memory. Not safe for concurrent use.
class LogFile {
 public:
  /// Half of the limit is for the beginning.
  explicit LogFile(std::int64_t max_bytes) : max_bytes_(max_bytes) {}

  /// Loads the lines that the file has, and appends to the file from now on. The log must be empty so far.
  void attach(const Path& file);
  /// The line holds no line break.
  void append(std::string_view line);
  /// Gives the next line at least this position.
  void skip_to(std::int64_t position);
  /// The count includes the lines that have been dropped.
  [[nodiscard]] std::int64_t count() const { return parts_.back().end(); }

  struct Excerpt {
    /// How many lines come before these.
    std::int64_t position = 0;
    Strings lines;
  };
  /// Returns at least one line, from `position` on or, if that has been dropped, from the next that is kept.
  /// `position` must be less than `count()`.
  Excerpt read(std::int64_t position, std::size_t max_bytes);
  /// Returns the whole lines among that many last bytes.
  [[nodiscard]] Strings last_lines(std::size_t max_bytes) const;

 private:
  /// One file of the log. The first holds the beginning, and each later one has its position in its name.
  struct Part {
    std::int64_t position = 0;
    std::int64_t lines = 0;
    Fd file;
    std::int64_t written = 0;
    std::string unwritten;

    [[nodiscard]] std::int64_t end() const { return position + lines; }
    [[nodiscard]] std::int64_t size() const { return written + std::ssize(unwritten); }
    [[nodiscard]] std::string read(std::int64_t offset, std::size_t length) const;
    /// Counts lines up to `most`, and returns how many there were and the offset after the last.
    [[nodiscard]] std::pair<std::int64_t, std::int64_t> skip_lines(std::int64_t most) const;
  };

  [[nodiscard]] Path path_of(const Part& part) const;
  void begin_part(std::int64_t position);
  void write_out(Part& part);

  std::int64_t max_bytes_;
  Path path_;
  std::deque<Part> parts_{1};
  Time next_write_;
  /// Where the last read ended, as a position and as an offset in its part.
  std::pair<std::int64_t, std::int64_t> bookmark_;
};

}  // namespace tbhub::agent
