#pragma once

#include "common/base/time.hpp"

namespace tbhub::agent {

/// How fast a count of steps grows.
class StepPace {
 public:
  /// `at` is by the counter's own clock, and `heard_at` by ours.
  void note(std::int64_t steps, Duration at, Time heard_at);

  /// As last heard, or -1.
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  [[nodiscard]] Time heard_at() const { return heard_at_; }
  /// Over the last two seconds of steps. Zero until it is known.
  [[nodiscard]] double seconds() const { return seconds_; }
  /// With the steps that have probably been done since.
  [[nodiscard]] std::int64_t likely_steps(Time time) const;

 private:
  std::int64_t steps_ = -1;
  Time heard_at_;
  double seconds_ = 0;
  // Where the stretch began that is being measured.
  std::int64_t first_steps_ = 0;
  Duration first_at_{};
};

}  // namespace tbhub::agent
