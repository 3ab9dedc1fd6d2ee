// The tracing and the monitoring of running jobs.

#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::CaptureState;
using protocol::LogLevel;
using protocol::RankCapture;

/// An agent says why a capture's time ran out. This is for one that says nothing.
constexpr Duration kAgentsGrace = 60s;

Capture* open_capture(Job& job) {
  return job.captures.empty() || job.captures.back().ended_at ? nullptr : &job.captures.back();
}

const Allocation& allocation_of(const Job& job, const RankCapture& part) {
  return job.allocations.at(static_cast<std::size_t>(part.rank));
}

}  // namespace

void Step::on(event::StartCapture& start) {
  Job& job = job_for_user(start.job_id);
  Capture& capture = start.capture;
  if (job.state() != JobState::Running)
    throw Error(Code::FailedPrecondition, "only a running job can be traced, and {} is {}", quote(job.name),
                lower(to_string(job.state())));
  if (const Capture* other = open_capture(job))
    throw Error(Code::FailedPrecondition, "capture {} of {} is still under way; wait for it, or cancel it",
                other->order.id, quote(job.name));
  // One that brought nothing back takes no room, but is remembered too.
  const auto has_traces = [](const Capture& one) { return one.state() != "FAILED"; };
  if (std::cmp_greater_equal(std::ranges::count_if(job.captures, has_traces), kMaxCaptures) ||
      job.captures.size() >= 2 * kMaxCaptures)
    throw Error(Code::ResourceExhausted,
                "{} has reached a job's limit of {} captures with traces, or {} in all", quote(job.name),
                kMaxCaptures, 2 * kMaxCaptures);
  for (const RankCapture& part : capture.ranks) {
    if (!allocation_of(job, part).active())
      throw Error(Code::FailedPrecondition, "rank {} has ended; name other ranks", part.rank);
  }
  if (capture.ranks.empty()) {
    for (const Allocation& rank : job.allocations) {
      if (rank.active()) capture.ranks.push_back({rank_of(rank)});
    }
  }
  receipt.capture_id = capture.order.id = static_cast<int>(job.captures.size()) + 1;
  capture.created_at = now_;
  log(job, LogLevel::Info, fmt::format("Capture {} asked for by {}", capture.order.id, capture.by));
  job.captures.push_back(std::move(capture));
  outcome_.changed_tasks.insert(job.id);
  for (const RankCapture& part : job.captures.back().ranks) instruct(job, allocation_of(job, part));
  check_capture(job);
}

void Step::on(const event::CancelCapture& cancel) {
  Job& job = job_for_user(cancel.job_id);
  if (cancel.capture_id == std::ssize(job.captures)) close_capture(job, "cancelled by " + cancel.by);
}

void Step::on(const event::SetMonitored& change) {
  Job& job = job_for_user(change.job_id);
  if (job.is_monitored == change.is_on) return;
  if (job.ended_at && change.is_on)
    throw Error(Code::FailedPrecondition, "{} has ended, so there is nothing to monitor", quote(job.name));
  job.is_monitored = change.is_on;
  outcome_.changed_tasks.insert(job.id);
  for (const Allocation& rank : job.allocations) {
    if (rank.holds_slot()) instruct(job, rank);
  }
}

void Step::on(const event::FromAgent<protocol::CaptureReport>& report) {
  const Allocation* rank = find_rank(report.agent_id, report.message.allocation_id);
  if (rank == nullptr) return;
  Job& job = state_.jobs.at(rank->task_id);
  RankCapture result = report.message.result;
  result.rank = rank_of(*rank);
  if (report.message.capture_id == std::ssize(job.captures)) settle(job, result);
}

void Step::settle(Job& job, const RankCapture& result) {
  Capture* capture = open_capture(job);
  const RankCapture* part = capture == nullptr ? nullptr : capture->open_part(result.rank);
  if (part == nullptr || *part == result) return;
  capture->ranks[static_cast<std::size_t>(part - capture->ranks.data())] = result;
  outcome_.changed_tasks.insert(job.id);
  if (std::ranges::any_of(capture->ranks, &RankCapture::is_open)) return;
  capture->ended_at = now_;
  log(job, LogLevel::Info,
      fmt::format("Capture {} has traces of {} of its {} ranks", capture->order.id,
                  std::ranges::count(capture->ranks, CaptureState::Done, &RankCapture::state),
                  capture->ranks.size()));
}

void Step::close_capture(Job& job, const std::string& why) {
  const Capture* capture = open_capture(job);
  if (capture == nullptr) return;
  for (const RankCapture& part : capture->ranks) {
    if (!part.is_open()) continue;
    settle(job, {part.rank, CaptureState::Failed, why});
    instruct(job, allocation_of(job, part));
  }
}

void Step::check_capture(Job& job) {
  const Capture* capture = open_capture(job);
  if (capture == nullptr) return;
  const Time due = capture->created_at + Duration(capture->order.timeout_us) + kAgentsGrace;
  if (due <= now_) return close_capture(job, "its agent did not report by the deadline");
  state_.reminders.insert({due, Reminder::Kind::JobDeadline, job.id});
}

}  // namespace tbhub::master::scheduler
