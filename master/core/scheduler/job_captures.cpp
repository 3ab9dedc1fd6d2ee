#include "master/core/scheduler/job_captures.hpp"

#include "master/core/scheduler/handlers.hpp"
#include "master/core/scheduler/job_order.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::CaptureState;
using protocol::LogLevel;
using protocol::RankCapture;

/// An agent reports by itself when a capture's time runs out. The master waits this much longer.
constexpr Duration kAgentsGrace = 60s;

Capture* open_capture(Job& job) {
  return job.captures.empty() || job.captures.back().ended_at ? nullptr : &job.captures.back();
}

const Allocation& allocation_of(const Job& job, const RankCapture& part) {
  return job.allocations.at(static_cast<std::size_t>(part.rank));
}

/// Fails those parts of the open capture that have not ended.
void close_capture(Step& step, Job& job, const std::string& why) {
  const Capture* capture = open_capture(job);
  if (capture == nullptr) return;
  for (const RankCapture& part : capture->ranks) {
    if (!part.is_open()) continue;
    record_capture_result(step, job, {part.rank, CaptureState::Failed, why});
    send_order(step, job, allocation_of(job, part));
  }
}

}  // namespace

void handle(Step& step, event::StartCapture& start) {
  Job& job = step.requested_job(start.job_id);
  Capture& capture = start.capture;
  if (job.state() != JobState::Running)
    throw Error(Code::FailedPrecondition, "only a running job can be traced, and {} is {}", quote(job.name),
                lower(to_string(job.state())));
  if (const Capture* other = open_capture(job))
    throw Error(Code::FailedPrecondition, "capture {} of {} is still under way; wait for it, or cancel it",
                other->order.id, quote(job.name));
  // A failed capture has no traces to store, so it counts only against the higher limit.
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
  step.receipt.capture_id = capture.order.id = static_cast<int>(job.captures.size()) + 1;
  capture.created_at = step.now;
  step.log(job, LogLevel::Info, fmt::format("Capture {} asked for by {}", capture.order.id, capture.by));
  job.captures.push_back(std::move(capture));
  step.outcome.changed_tasks.insert(job.id);
  for (const RankCapture& part : job.captures.back().ranks) send_order(step, job, allocation_of(job, part));
  check_capture_deadline(step, job);
}

void handle(Step& step, const event::CancelCapture& cancel) {
  Job& job = step.requested_job(cancel.job_id);
  if (cancel.capture_id == std::ssize(job.captures)) close_capture(step, job, "cancelled by " + cancel.by);
}

void handle(Step& step, const event::SetMonitored& change) {
  Job& job = step.requested_job(change.job_id);
  if (job.is_monitored == change.is_on) return;
  if (job.ended_at && change.is_on)
    throw Error(Code::FailedPrecondition, "{} has ended, so there is nothing to monitor", quote(job.name));
  job.is_monitored = change.is_on;
  step.outcome.changed_tasks.insert(job.id);
  for (const Allocation& rank : job.allocations) {
    if (rank.holds_slot()) send_order(step, job, rank);
  }
}

void handle(Step& step, const event::FromAgent<protocol::CaptureReport>& report) {
  const Placed placed = step.find_placed(report.agent_id, report.message.allocation_id);
  if (placed.job == nullptr) return;
  Job& job = *placed.job;
  RankCapture result = report.message.result;
  result.rank = rank_of(*placed.allocation);
  if (report.message.capture_id == std::ssize(job.captures)) record_capture_result(step, job, result);
}

void record_capture_result(Step& step, Job& job, const RankCapture& result) {
  Capture* capture = open_capture(job);
  const RankCapture* part = capture == nullptr ? nullptr : capture->open_part(result.rank);
  if (part == nullptr || *part == result) return;
  capture->ranks[static_cast<std::size_t>(part - capture->ranks.data())] = result;
  step.outcome.changed_tasks.insert(job.id);
  if (std::ranges::any_of(capture->ranks, &RankCapture::is_open)) return;
  capture->ended_at = step.now;
  step.log(job, LogLevel::Info,
           fmt::format("Capture {} has traces of {} of its {} ranks", capture->order.id,
                       std::ranges::count(capture->ranks, CaptureState::Done, &RankCapture::state),
                       capture->ranks.size()));
}

void check_capture_deadline(Step& step, Job& job) {
  const Capture* capture = open_capture(job);
  if (capture == nullptr) return;
  const Time due = capture->created_at + Duration(capture->order.timeout_us) + kAgentsGrace;
  if (due <= step.now) return close_capture(step, job, "its agent did not report by the deadline");
  step.remind(due, Reminder::Kind::JobDeadline, job.id);
}

}  // namespace tbhub::master::scheduler
