#pragma once

#include "common/base/time.hpp"

namespace tbhub::agent {

/// Decides how often a source is polled: often while it grows, and less and less often once it stops
/// changing.
class PollBackoff {
 public:
  static constexpr Duration kShortest = 1s;

  explicit PollBackoff(Time start) : sped_up_at_(start) {}

  void note_change(Time time);
  /// Returns to the shortest interval for a while, because a viewer or the master expects a change.
  void speed_up(Time time) { sped_up_at_ = time; }

  [[nodiscard]] Duration interval(Time time) const;
  [[nodiscard]] bool is_quiet(Time time) const;

 private:
  [[nodiscard]] Time quiet_from() const;

  Time sped_up_at_;
  std::optional<Time> changed_at_;
  /// The recent time between changes. A source whose writer flushes once a minute counts as growing
  /// throughout.
  Duration gap_{};
};

}  // namespace tbhub::agent
