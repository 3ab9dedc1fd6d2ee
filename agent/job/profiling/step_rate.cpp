#include "agent/job/profiling/step_rate.hpp"

#include <algorithm>

namespace tbhub::agent {
namespace {

constexpr Duration kWindow = 2s;
/// A trainer that is doing steps reports at least this often.
constexpr Duration kLongestSilence = 1s;

using Seconds = std::chrono::duration<double>;

}  // namespace

void StepRate::note(std::int64_t steps, Duration at, Time heard_at) {
  if (steps == steps_) return;
  // The time up to the first step is spent on setting up.
  const bool begins = steps_ <= 0 || steps < steps_ || at <= first_at_;
  const bool is_measured = !begins && (seconds_ == 0 || at - first_at_ >= kWindow);
  if (is_measured) seconds_ = Seconds(at - first_at_).count() / static_cast<double>(steps - first_steps_);
  if (begins || is_measured) {
    first_steps_ = steps;
    first_at_ = at;
  }
  steps_ = steps;
  heard_at_ = heard_at;
}

std::int64_t StepRate::estimated_steps(Time time) const {
  constexpr double kShortestStep = 1e-6;
  if (seconds_ == 0) return steps_;
  const Seconds unheard = std::min(time - heard_at_, kLongestSilence);
  return steps_ + static_cast<std::int64_t>(unheard.count() / std::max(seconds_, kShortestStep));
}

}  // namespace tbhub::agent
