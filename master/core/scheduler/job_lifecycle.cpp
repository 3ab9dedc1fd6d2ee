#include "master/core/scheduler/job_lifecycle.hpp"

#include "master/core/scheduler/job_captures.hpp"
#include "master/core/scheduler/job_order.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::ExitCause;
using protocol::LogLevel;
using protocol::Phase;

/// On Vertex AI a job is done when its first replica is, and parameter servers never end by themselves.
constexpr Duration kGraceAfterChief = 30s;

std::string of_rank(const Job& job, const Allocation& rank, const std::string& text) {
  return job.allocations.size() == 1 ? text : fmt::format("rank {}: {}", rank_of(rank), text);
}

/// Records that a rank is gone. The job ends with its last rank.
void end_rank(Step& step, Job& job, Allocation& rank) {
  if (rank.holds_slot()) step.release(reservation_of(job, rank));
  rank.state = AllocationState::Terminated;
  if (!rank.ended_at) rank.ended_at = step.now;
  record_capture_result(
      step, job,
      {rank_of(rank), protocol::CaptureState::Failed, "the rank ended before its trace was finished"});
  step.outcome.changed_tasks.insert(job.id);
  const auto has_ended = [](const Allocation& one) { return one.ended_at.has_value(); };
  if (job.exit_reason == ExitReason::None || !std::ranges::all_of(job.allocations, has_ended)) return;
  job.ended_at = step.now;
  step.state.ledger.set_live(TaskKind::Job, job, false);
}

void handle_rank_exit(Step& step, Job& job, Allocation& rank, const protocol::Exit& exit) {
  const bool was_wanted = rank.active();
  if (was_wanted) {
    rank.exit_reason = exit.cause == ExitCause::OutOfMemory ? ExitReason::OutOfMemory : ExitReason::Failed;
    if (exit.cause == ExitCause::Finished) rank.exit_reason = ExitReason::Completed;
    rank.exit_message = exit.message;
  }
  // The command may have run and ended while no master listened.
  if (exit.code >= 0 && !rank.ready_at) rank.ready_at = step.now;
  const auto is_done = [](const Allocation& one) { return one.exit_reason == ExitReason::Completed; };
  const bool decides = was_wanted && (!is_done(rank) || std::ranges::all_of(job.allocations, is_done));
  if (decides) job.exit_code = exit.code;
  end_rank(step, job, rank);
  if (decides) end_job(step, job, rank.exit_reason, is_done(rank) ? "" : of_rank(job, rank, exit.message));
  check_job_deadline(step, job);
}

}  // namespace

void handle_report(Step& step, Job& job, Allocation& rank, const protocol::Report& report) {
  if (report.phase == Phase::Exited) return handle_rank_exit(step, job, rank, report.exit);
  if (report.phase == Phase::Starting && rank.state == AllocationState::Pulling) {
    rank.state = AllocationState::Starting;
    rank.port = report.port;
    step.outcome.changed_tasks.insert(job.id);
    if (std::ranges::count(job.allocations, AllocationState::Pulling, &Allocation::state) > 0) return;
    for (const Allocation& each : job.allocations) send_order(step, job, each);
  } else if (report.phase == Phase::Running && rank.state == AllocationState::Starting) {
    rank.state = AllocationState::Running;
    rank.ready_at = step.now;
    step.outcome.changed_tasks.insert(job.id);
    check_job_deadline(step, job);
  }
}

void rejoin_ranks(Step& step, const Agent& agent, const Strings& held) {
  for (const std::string& id : held) {
    Job* job = step.find_job(task_of(id));
    const Allocation* rank = job == nullptr ? nullptr : allocation_with_id(*job, id);
    // This rank was given up for lost. The order has the credentials with which its files are uploaded.
    if (rank != nullptr && rank->agent_id == agent.id && !rank->holds_slot()) send_order(step, *job, *rank);
  }
  for (const std::string& id : std::set(agent.rank_ids)) {
    const Placed placed = step.placed_on(agent, id);
    Job& job = *placed.job;
    Allocation& rank = *placed.allocation;
    const bool can_begin = rank.state == AllocationState::Pulling && agent.info.jobs.cpus > 0;
    if (can_begin || contains(held, id)) {
      send_order(step, job, rank);
    } else {
      handle_rank_exit(step, job, rank,
                       {ExitCause::Crashed, fmt::format("agent {} came back without it", agent.id)});
    }
  }
}

void abandon_ranks(Step& step, const Agent& agent) {
  for (const std::string& id : std::set(agent.rank_ids)) {
    const Placed placed = step.placed_on(agent, id);
    end_job(step, *placed.job, ExitReason::AgentLost, fmt::format("agent {} was lost", agent.id));
    end_rank(step, *placed.job, *placed.allocation);
  }
}

void check_job_deadline(Step& step, Job& job) {
  if (job.exit_reason != ExitReason::None) return;
  const auto is_past = [&](Time due) {
    if (due > step.now) step.remind(due, Reminder::Kind::JobDeadline, job.id);
    return due <= step.now;
  };
  const std::optional<Time> started = job.started_at();
  const std::optional<Time> chief_ended = job.allocations.front().ended_at;
  if (!job.spec->vertex_parent.empty() && chief_ended && is_past(*chief_ended + kGraceAfterChief)) {
    job.exit_code = 0;
    end_job(step, job, ExitReason::Completed, "");
  } else if (started && job.spec->timeout > 0s && is_past(*started + job.spec->timeout)) {
    end_job(step, job, ExitReason::Expired,
            "it has run for its time limit of " + format_duration(job.spec->timeout));
  }
}

void end_job(Step& step, Job& job, ExitReason reason, const std::string& message) {
  if (job.exit_reason != ExitReason::None) return;
  if (job.state() == JobState::Queued) step.dequeue(job, position_of(job));
  job.exit_reason = reason;
  job.exit_message = message;
  if (reason == ExitReason::Completed) {
    step.log(job, LogLevel::Info, "Succeeded");
  } else {
    step.log(job, reason == ExitReason::Killed ? LogLevel::Info : LogLevel::Error,
             fmt::format("Ended: {}", first_line(message)));
  }
  for (Allocation& rank : job.allocations) {
    if (rank.active()) {
      rank.exit_reason = reason;
      rank.exit_message = first_line(message);
    }
    if (rank.active() && rank.holds_slot()) {
      rank.state = AllocationState::Terminating;
      send_order(step, job, rank);
    } else if (!rank.holds_slot()) {
      end_rank(step, job, rank);
    }
  }
}

}  // namespace tbhub::master::scheduler
