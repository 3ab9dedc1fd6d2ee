#include "master/jobs/profiling.hpp"

#include <cmath>
#include <set>

namespace tbhub::master {
namespace {

using protocol::RankSample;

constexpr int kDefaultCaptureSteps = 5;
/// A trainer holds the whole trace in its own memory.
constexpr int kMaxSteps = 200;
constexpr Duration kMaxDuration = 30s;
constexpr Duration kDefaultTimeout = 10min;
/// A capture with a start step waits longer, because that step may be far off.
constexpr Duration kDefaultTimeoutWithStart = 6h;
constexpr Duration kMaxTimeout = 24h;
constexpr int kMaxStartStep = 2'000'000'000;
/// The time for the order to be stored and sent, and for each trainer's next poll.
constexpr double kLeadSeconds = 2.5;
/// How old a rank's reported step can be.
constexpr double kLagSeconds = 1.5;

Duration duration_up_to(const Setting& setting, Duration fallback, Duration least, Duration most) {
  const Duration duration = setting.duration(fallback, least);
  if (duration > most) setting.fail("the most is " + format_duration(most));
  return duration;
}

}  // namespace

Capture read_capture_request(const Setting& body, int ranks) {
  body.allow_keys({"steps", "duration", "startStep", "ranks", "shapes", "stacks", "timeout"});
  const bool is_timed = body["duration"].present();
  if (is_timed && body["steps"].present()) body["duration"].fail("give either this or steps");
  if (is_timed && body["startStep"].present())
    body["startStep"].fail("it goes with steps, not with a duration");
  const Duration default_timeout = body["startStep"].present() ? kDefaultTimeoutWithStart : kDefaultTimeout;
  Capture capture{
      .order = {
          .steps = is_timed ? 0 : body["steps"].integer(kDefaultCaptureSteps, 1, kMaxSteps),
          .duration_us = is_timed ? duration_up_to(body["duration"], {}, 10ms, kMaxDuration).count() : 0,
          .start_step = body["startStep"].integer(0, 1, kMaxStartStep),
          .shapes = body["shapes"].boolean(false),
          .stacks = body["stacks"].boolean(false),
          .timeout_us = duration_up_to(body["timeout"], default_timeout, 1s, kMaxTimeout).count()}};
  std::set<int> named;
  for (const Setting& rank : body["ranks"].items()) named.insert(rank.integer(0, 0, ranks - 1));
  for (const int rank : named) capture.ranks.push_back({rank});
  return capture;
}

std::int64_t common_start(const std::vector<RankSample>& samples) {
  if (samples.size() < 2) return 0;
  const double pace = std::ranges::min(samples, {}, &RankSample::step_seconds).step_seconds;
  const auto [behind, ahead] = std::ranges::minmax(samples, {}, &RankSample::step);
  if (pace <= 0 || static_cast<double>(ahead.step - behind.step - 1) * pace > kLagSeconds) return 0;
  const double start = static_cast<double>(ahead.step) + std::ceil(kLeadSeconds / pace) + 1;
  return start > kMaxStartStep ? 0 : static_cast<std::int64_t>(start);
}

std::optional<Straggler> slowest_of(std::vector<RankSample> samples) {
  std::erase_if(samples, [](const RankSample& sample) { return sample.step_seconds <= 0; });
  if (samples.size() < 2) return std::nullopt;
  std::ranges::sort(samples, {}, &RankSample::step_seconds);
  return Straggler{samples.back().rank,
                   samples.back().step_seconds / samples[(samples.size() - 1) / 2].step_seconds};
}

}  // namespace tbhub::master
