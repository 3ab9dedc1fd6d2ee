#include "agent/job/rank_monitor.hpp"

#include <fmt/core.h>

#include "agent/job/profiling/measurements.hpp"
#include "agent/sync/paths/rules.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kSampleInterval = 2s;
constexpr int kWaitPerSample = 20;
constexpr Duration kMonitorRetryInterval = 30s;

/// A step that is overdue counts with the time that it has taken so far.
void add_step_rate(protocol::RankSample& sample, const StepRate& step_rate, Time time) {
  sample.step = step_rate.estimated_steps(time);
  const std::chrono::duration<double> silence = time - step_rate.heard_at() - kSampleInterval;
  sample.step_seconds = step_rate.seconds() > 0 ? std::max(step_rate.seconds(), silence.count()) : 0;
}

}  // namespace

RankMonitor::RankMonitor(const RankContext& context, const RankFiles& files, const RankProfiler& profiler,
                         Reporter& reporter)
    : context_(context),
      files_(files),
      profiler_(profiler),
      reporter_(reporter),
      thread_(start_loop("a rank's monitor", [this](const std::stop_token& stop) { work(stop); })) {}

void RankMonitor::set_on(bool is_on) {
  const Lock lock(mutex_);
  is_on_ = is_on;
  changed_.notify_all();
}

protocol::RankSample RankMonitor::sample() const {
  Lock lock(mutex_);
  protocol::RankSample sample = is_on_ ? latest_ : protocol::RankSample();
  lock.unlock();
  sample.rank = files_.order().rank.rank;
  if (const StepRate step_rate = profiler_.step_rate(); step_rate.steps() > 0)
    add_step_rate(sample, step_rate, now());
  return sample;
}

bool RankMonitor::wait_while_on(Duration duration, const std::stop_token& stop) {
  Lock lock(mutex_);
  return !changed_.wait_for(lock, stop, duration, [this]() REQUIRES(mutex_) { return !is_on_; }) &&
         !stop.stop_requested();
}

void RankMonitor::work(const std::stop_token& stop) {
  for (std::string last_trouble; !stop.stop_requested();) {
    Lock lock(mutex_);
    latest_ = {};
    if (!changed_.wait(lock, stop, [this]() REQUIRES(mutex_) { return is_on_; })) return;
    lock.unlock();
    try {
      measure_while_on(stop);
    } catch (const std::exception& error) {
      // A rank that has just ended cannot be measured either.
      if (wait_while_on(kSampleInterval, stop) && std::exchange(last_trouble, error.what()) != error.what())
        reporter_.note(protocol::LogLevel::Warning, "Cannot monitor it: " + last_trouble);
      wait_while_on(kMonitorRetryInterval, stop);
    }
  }
}

void RankMonitor::measure_while_on(const std::stop_token& stop) {
  const protocol::RunJob& order = files_.order();
  const Fd logs = files_.open_logs();
  if (!file_) {
    file_ = files_.create_in(
        logs, fmt::format("{}/events.out.tfevents.{}.tbhub", kMonitorFolder, to_micros(now())));
  }
  StepRate logged;
  protocol::Usage before = context_.driver.usage(order.container.id);
  Duration took{};
  for (Time before_at = now(); wait_while_on(std::max(kSampleInterval, took * kWaitPerSample), stop);) {
    const Time began = now();
    const protocol::Usage after = context_.driver.usage(order.container.id);
    const Time time = now();
    if (after.memory_bytes == 0) continue;
    protocol::RankSample measured =
        sample_between(std::exchange(before, after), after, time - std::exchange(before_at, time));
    if (const StepRate step_rate = profiler_.step_rate(); step_rate.steps() > 0) {
      add_step_rate(measured, step_rate, time);
    } else {
      // A writer may flush only every few minutes, so its silence says nothing.
      note_logged_step(logged, logs, time);
      measured.step = logged.steps();
      measured.step_seconds = logged.seconds();
    }
    write_at(file_, status_of(file_).st_size,
             as_scalars(measured, (time - from_micros(order.submitted_at_us)) / 1s, time));
    const Lock lock(mutex_);
    latest_ = measured;
    took = std::min(now() - began, kSampleInterval);
  }
}

}  // namespace tbhub::agent
