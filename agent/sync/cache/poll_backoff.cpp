#include "agent/sync/cache/poll_backoff.hpp"

#include <algorithm>

namespace tbhub::agent {
namespace {

constexpr Duration kFastFor = 10s;
constexpr Duration kWhileGrowing = 2s;
constexpr Duration kLongest = 30s;
/// This is a little over the two minutes after which summary writers flush by default.
constexpr Duration kLongestGap = 160s;

}  // namespace

void PollBackoff::note_change(Time time) {
  const Duration gap = changed_at_ ? time - *changed_at_ : 0s;
  // One flush may arrive as several changes, so a short gap only shrinks the known gap by a quarter.
  gap_ = gap > kLongestGap ? 0s : std::max(gap, gap_ * 3 / 4);
  changed_at_ = sped_up_at_ = time;
}

Time PollBackoff::quiet_from() const {
  return std::max(sped_up_at_ + kFastFor, changed_at_.value_or(Time()) + gap_ * 3 / 2);
}

bool PollBackoff::is_quiet(Time time) const { return time >= quiet_from(); }

Duration PollBackoff::interval(Time time) const {
  if (time - sped_up_at_ < kFastFor) return kShortest;
  return std::clamp(time - quiet_from(), kWhileGrowing, kLongest);
}

}  // namespace tbhub::agent
