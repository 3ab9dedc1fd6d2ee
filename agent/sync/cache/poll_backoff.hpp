#pragma once

#include "common/base/time.hpp"

namespace tbhub::agent {

/// How often a source is polled: often while it grows, and ever less often once it is still.
class PollBackoff {
 public:
  static constexpr Duration kShortest = 1s;

  explicit PollBackoff(Time start) : sped_up_at_(start) {}

  void note_change(Time time);
  /// A viewer or the master expects news.
  void speed_up(Time time) { sped_up_at_ = time; }

  [[nodiscard]] Duration interval(Time time) const;
  [[nodiscard]] bool is_quiet(Time time) const;

 private:
  [[nodiscard]] Time quiet_from() const;

  Time sped_up_at_;
  std::optional<Time> changed_at_;
  /// Between changes. A writer that flushes once a minute is growing all the while.
  Duration gap_{};
};

}  // namespace tbhub::agent
