#include "agent/job/profiling/trainers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/overloaded.hpp"

namespace tbhub::agent {
namespace {

/// Processes poll every second, so one that is silent for this long has ended.
constexpr Duration kGoneAfter = 6s;
/// A config is sent again after this long, because Kineto silently drops some, and ignores one while it has
/// another.
constexpr Duration kResendAfter = 3s;
/// A config cannot be taken back, so it is withheld until its step is at most this far off.
constexpr double kHorizonSeconds = 8;
/// MindSpore's poller sleeps for two seconds after each config.
constexpr double kMindSporeLeadSeconds = 1.5;
constexpr double kMostTimedSteps = 200;
constexpr double kMostLeadSteps = 1e9;

bool is_recent(const std::optional<Time>& seen, Time time) { return seen && time - *seen < kGoneAfter; }

std::int64_t steps_in(double seconds, const StepRate& step_rate, double most) {
  return step_rate.seconds() == 0
             ? 1
             : static_cast<std::int64_t>(std::min(std::ceil(seconds / step_rate.seconds()), most));
}

}  // namespace

Trainers::Process* Trainers::process(int pid, Time time) {
  // A process that has stopped polling has ended.
  std::erase_if(processes_, [&](const auto& entry) {
    return entry.first != pid && entry.second.polled_at && !is_recent(entry.second.seen_at, time);
  });
  if (processes_.size() >= kMaxTrainers && !processes_.contains(pid)) {
    std::erase_if(processes_, [time](const auto& entry) { return !is_recent(entry.second.seen_at, time); });
    if (processes_.size() >= kMaxTrainers) return nullptr;
  }
  Process& found = processes_[pid];
  found.seen_at = time;
  return &found;
}

const Trainers::Process* Trainers::latest(bool of_mindspore) const {
  const Process* found = nullptr;
  for (const auto& [pid, one] : processes_) {
    if (one.step_rate.steps() > 0 && (one.counter != Counter::Torch) == of_mindspore &&
        (found == nullptr || one.step_rate.heard_at() > found->step_rate.heard_at()))
      found = &one;
  }
  return found;
}

StepRate Trainers::step_rate() const {
  const Process* found = latest(true);
  if (found == nullptr) found = latest(false);
  return found == nullptr ? StepRate() : found->step_rate;
}

/// Leaves out a launcher or a data loader, which has imported PyTorch too but does no steps.
bool Trainers::is_wanted(const Process& process) const {
  return process.step_rate.steps() > 0 ? process.counter == Counter::Torch : step_rate().steps() <= 0;
}

Trainers::Timing Trainers::timing(const protocol::CaptureOrder& order, const StepRate& step_rate, Time time) {
  const std::int64_t ahead = order.start_step - step_rate.estimated_steps(time);
  if (ahead <= 0) return Timing::Past;
  return ahead > steps_in(kHorizonSeconds, step_rate, kMostLeadSteps) + 2 ? Timing::Early : Timing::Right;
}

std::string Trainers::config_for(Capture& capture, const KinetoPoll& poll, Process& sender, Time time) const {
  const protocol::CaptureOrder& order = capture.order;
  if (!poll.is_idle || sender.has_written || !is_wanted(sender) ||
      (sender.config_sent_at && time - *sender.config_sent_at < kResendAfter))
    return "";
  std::int64_t start = order.start_step;
  if (order.steps > 0 && sender.counter) {
    const Timing when = start > 0 ? timing(order, sender.step_rate, time) : Timing::Right;
    if (sender.step_rate.steps() == 0 || when == Timing::Early) return "";
    if (when == Timing::Past && !order.is_start_loose) {
      // A process that got its config in time may be about to begin.
      capture.is_past = !sender.config_sent_at || sender.step_rate.steps() > start + order.steps;
      return "";
    }
    if (when == Timing::Past) start = 0;
  }
  sender.config_sent_at = time;
  return kineto_config(order, start, capture.folder);
}

std::string Trainers::config_for(Capture& capture, const MindSporePoll& poll, Time time) const {
  const protocol::CaptureOrder& order = capture.order;
  const Process* trainer = latest(true);
  if (trainer == nullptr) return "";
  const StepRate& step_rate = trainer->step_rate;
  const bool was_sent = !capture.window.empty();
  if (capture.has_begun || (was_sent && (poll.has_begun || step_rate.steps() <= capture.window_end)))
    return capture.window;
  const bool is_fixed = order.start_step > 0 && !order.is_start_loose;
  const Timing when = order.start_step > 0 ? timing(order, step_rate, time) : Timing::Past;
  capture.is_past = is_fixed && when == Timing::Past;
  if (capture.is_past || when == Timing::Early || (!is_fixed && step_rate.seconds() == 0)) return "";
  const std::int64_t soonest = step_rate.estimated_steps(time) + 1 +
                               steps_in(kMindSporeLeadSeconds * ++capture.windows, step_rate, kMostLeadSteps);
  std::int64_t start = is_fixed ? order.start_step : std::max(order.start_step, soonest);
  // As a callback, MindSpore's monitor numbers steps from one.
  if (trainer->counter == Counter::MindSporeCallback) ++start;
  const std::int64_t steps =
      order.steps > 0 ? order.steps
                      : steps_in(static_cast<double>(order.duration_us) / 1e6, step_rate, kMostTimedSteps);
  capture.window_end = start + steps;
  return capture.window = mindspore_config(order, start, steps, capture.folder);
}

std::string Trainers::handle(const Datagram& datagram, Time time) {
  const auto on_kineto = [&](const KinetoPoll& poll) {
    Process* sender = process(poll.pid, time);
    if (sender == nullptr) return std::string();
    sender->polled_at = time;
    return capture_ ? config_for(*capture_, poll, *sender, time) : "";
  };
  const auto on_mindspore = [&](const MindSporePoll& poll) {
    mindspore_polled_at_ = time;
    const std::string config = capture_ ? config_for(*capture_, poll, time) : "";
    const bool is_stale = std::exchange(has_stale_window_, false);
    return config.empty() && is_stale ? std::string(kIdleMindSporeConfig) : config;
  };
  const auto on_step = [&](const StepReport& report) {
    if (Process* trainer = process(report.pid, time)) {
      trainer->counter = report.counter;
      trainer->step_rate.note(report.steps, report.at, time);
    }
    if (report.is_tracing && capture_ && !capture_->window.empty()) capture_->has_begun = true;
    return std::string();
  };
  const auto on_context = [](const KinetoContext& /*context*/) { return std::string(); };
  return reply_to(datagram, std::visit(Overloaded{on_kineto, on_mindspore, on_step, on_context}, datagram));
}

void Trainers::begin_capture(const protocol::CaptureOrder& order, std::string folder) {
  end_capture();
  capture_ = Capture{order, std::move(folder)};
}

void Trainers::end_capture() {
  if (capture_ && !capture_->window.empty() && !capture_->has_begun) has_stale_window_ = true;
  capture_.reset();
  for (auto& [pid, one] : processes_) {
    one.config_sent_at.reset();
    one.has_written = false;
  }
}

void Trainers::note_writer(int pid) {
  if (capture_) capture_->has_begun = true;
  if (const auto found = processes_.find(pid); found != processes_.end()) found->second.has_written = true;
}

Trainers::CaptureProgress Trainers::progress(Time time) const {
  if (!capture_) return {};
  CaptureProgress progress{.is_tracing = capture_->has_begun};
  for (const auto& [pid, one] : processes_) {
    if (is_recent(one.polled_at, time) && is_wanted(one)) ++progress.expected;
  }
  if (is_recent(mindspore_polled_at_, time) || (latest(true) != nullptr && capture_->has_begun))
    progress.expected = std::max<std::size_t>(progress.expected, 1);
  if (progress.is_tracing) return progress;
  const protocol::CaptureOrder& order = capture_->order;
  if (capture_->is_past) {
    progress.is_impossible = true;
    progress.reason = fmt::format("step {} is past: it has done about {}; name a later one, or none",
                                  order.start_step, step_rate().estimated_steps(time));
  } else if (order.start_step > 0 && !order.is_start_loose) {
    progress.reason = fmt::format("waiting for step {}", order.start_step);
  } else if (step_rate().steps() <= 0 && order.steps > 0) {
    progress.reason = "waiting for its first step; trace a script that has no optimizer by a duration";
  }
  return progress;
}

}  // namespace tbhub::agent
