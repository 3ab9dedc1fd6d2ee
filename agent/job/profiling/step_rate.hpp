#pragma once

#include "common/base/time.hpp"

namespace tbhub::agent {

/// Measures how fast a count of steps grows.
class StepRate {
 public:
  /// `at` is by the counter's own clock, and `heard_at` by the agent's.
  void note(std::int64_t steps, Duration at, Time heard_at);

  /// Returns the last reported count, or -1.
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  [[nodiscard]] Time heard_at() const { return heard_at_; }
  /// Returns the seconds for each step, over the last two seconds of steps, or zero until that is known.
  [[nodiscard]] double seconds() const { return seconds_; }
  /// Returns the count together with the steps that have probably been done since the last report.
  [[nodiscard]] std::int64_t estimated_steps(Time time) const;

 private:
  std::int64_t steps_ = -1;
  Time heard_at_;
  double seconds_ = 0;
  // The beginning of the window that is being measured.
  std::int64_t first_steps_ = 0;
  Duration first_at_{};
};

}  // namespace tbhub::agent
