// How a job begins and ends. Its ranks start together, and none is ever started again.

#include "master/core/scheduler/job_fit.hpp"
#include "master/core/scheduler/step.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::ExitCause;
using protocol::LogLevel;
using protocol::Phase;

constexpr std::size_t kMaxQueuedJobs = 10000;
/// A user with fewer jobs is not refused for a queue that others have filled.
constexpr std::size_t kJobsAlwaysTaken = 100;
/// On Vertex AI a job is done when its first replica is, and parameter servers never end by themselves.
constexpr Duration kGraceAfterChief = 30s;

std::string of_rank(const Job& job, const Allocation& rank, const std::string& text) {
  return job.allocations.size() == 1 ? text : fmt::format("rank {}: {}", rank_of(rank), text);
}

Allocation* rank_with_id(Job& job, const std::string& allocation_id) {
  const std::int64_t number = parse_integer(allocation_id.substr(allocation_id.find('.') + 1)).value_or(0);
  return number < 1 || number > std::ssize(job.allocations)
             ? nullptr
             : &job.allocations[static_cast<std::size_t>(number - 1)];
}

void require_possible(const State& state, const JobSpec& job, std::size_t owners_jobs) {
  std::vector<const Agent*> known;
  for (const auto& [id, agent] : state.agents) {
    if (agent.info.pool == job.pool) known.push_back(&agent);
  }
  // Of a pool that has had no agent yet, nothing can be said.
  if (const std::string cause = known.empty() ? "" : obstacle(known, job); !cause.empty())
    throw Error(Code::InvalidArgument, "the job could never run: {}; ask for less, or choose another pool",
                cause);
  if (const auto queue = state.job_queues.find(job.pool); queue != state.job_queues.end() &&
                                                          queue->second.size() >= kMaxQueuedJobs &&
                                                          owners_jobs >= kJobsAlwaysTaken)
    throw Error(Code::ResourceExhausted, "pool {} has {} jobs waiting, its limit; try again later", job.pool,
                kMaxQueuedJobs);
}

}  // namespace

Job* Step::find_job(const std::string& id) {
  const auto found = state_.jobs.find(id);
  return found == state_.jobs.end() ? nullptr : &found->second;
}

Job& Step::job_for_user(const std::string& id) {
  Job* job = find_job(id);
  if (job == nullptr) throw Error(Code::NotFound, "there is no job {}", quote(id));
  return *job;
}

Allocation* Step::find_rank(const std::string& agent_id, const std::string& allocation_id) {
  Job* job = find_job(task_of(allocation_id));
  Allocation* rank = job == nullptr ? nullptr : rank_with_id(*job, allocation_id);
  return rank != nullptr && rank->holds_slot() && rank->agent_id == agent_id ? rank : nullptr;
}

void Step::index(Job& job) {
  if (const UserPtr owner = state_.organisation->user(job.owner_id)) job.owner_name = owner->name;
  if (job.ended_at) return;
  state_.jobs_by_owner[job.owner_id].insert(job.id);
  state_.jobs_by_workspace[job.workspace_id].insert(job.id);
  for (const Allocation& rank : job.allocations) {
    if (rank.holds_slot()) reserve(job, rank);
  }
  if (job.state() == JobState::Queued) enqueue(job);
  state_.reminders.insert({now_, Reminder::Kind::JobDeadline, job.id});
}

void Step::on(event::Submit& submit) {
  Job& wanted = submit.job;
  receipt = {.board_id = wanted.id};
  if (const Job* known = find_job(wanted.id)) {
    if (!std::ranges::equal(known->launch_keys, wanted.launch_keys, {}, &LaunchKey::body, &LaunchKey::body))
      throw Error(Code::AlreadyExists,
                  "this Idempotency-Key has submitted {} from another request; use a new key", known->name);
    receipt.reused = true;
    return;
  }
  Allowance(policy_, state_.organisation, wanted.ownership()).require_job(*wanted.spec);
  require_possible(state_, *wanted.spec, state_.jobs_by_owner[wanted.owner_id].size());
  require_quotas(wanted);
  if (submit.is_trial_run) return;

  wanted.created_at = now_;
  for (const int group : wanted.spec->groups_by_rank()) {
    const std::int64_t memory = wanted.spec->groups[static_cast<std::size_t>(group)].memory_bytes;
    wanted.allocations.push_back({.task_id = wanted.id,
                                  .number = static_cast<int>(wanted.allocations.size()) + 1,
                                  .memory_limit = memory,
                                  .memory_reservation = memory,
                                  .queued_at = now_,
                                  .not_before = now_});
  }
  Job& job = state_.jobs.emplace(wanted.id, std::move(wanted)).first->second;
  log(job, LogLevel::Info, "Submitted by " + job.owner_name);
  index(job);
}

void Step::on(const event::Cancel& cancel) {
  end_job(job_for_user(cancel.job_id), ExitReason::Killed, "cancelled by " + cancel.by);
}

void Step::on(const event::DeleteJobs& deletion) {
  for (const std::string& id : deletion.job_ids) {
    if (const Job* job = find_job(id); job != nullptr && !job->ended_at)
      throw Error(Code::FailedPrecondition, "the job {} has not ended; cancel it first", quote(job->name));
  }
  for (const std::string& id : deletion.job_ids) {
    if (state_.jobs.erase(id) > 0) outcome_.changed_tasks.insert(id);
  }
}

void Step::hear_of_rank(Allocation& rank, const protocol::Report& report) {
  Job& job = state_.jobs.at(rank.task_id);
  if (report.phase == Phase::Exited) return handle_exit(job, rank, report.exit);
  if (report.phase == Phase::Starting && rank.state == AllocationState::Pulling) {
    rank.state = AllocationState::Starting;
    rank.port = report.port;
    outcome_.changed_tasks.insert(job.id);
    if (std::ranges::count(job.allocations, AllocationState::Pulling, &Allocation::state) > 0) return;
    for (const Allocation& each : job.allocations) instruct(job, each);
  } else if (report.phase == Phase::Running && rank.state == AllocationState::Starting) {
    rank.state = AllocationState::Running;
    rank.ready_at = now_;
    outcome_.changed_tasks.insert(job.id);
    check_deadline(job);
  }
}

void Step::handle_exit(Job& job, Allocation& rank, const protocol::Exit& exit) {
  const bool was_wanted = rank.active();
  if (was_wanted) {
    rank.exit_reason = exit.cause == ExitCause::OutOfMemory ? ExitReason::OutOfMemory : ExitReason::Failed;
    if (exit.cause == ExitCause::Finished) rank.exit_reason = ExitReason::Completed;
    rank.exit_message = exit.message;
  }
  // It may have run while no master listened.
  if (exit.code >= 0 && !rank.ready_at) rank.ready_at = now_;
  const auto is_done = [](const Allocation& one) { return one.exit_reason == ExitReason::Completed; };
  const bool decides = was_wanted && (!is_done(rank) || std::ranges::all_of(job.allocations, is_done));
  if (decides) job.exit_code = exit.code;
  end_rank(job, rank);
  if (decides) end_job(job, rank.exit_reason, is_done(rank) ? "" : of_rank(job, rank, exit.message));
  check_deadline(job);
}

void Step::rejoin_ranks(const Agent& agent, const Strings& held) {
  for (const std::string& id : held) {
    Job* job = find_job(task_of(id));
    const Allocation* rank = job == nullptr ? nullptr : rank_with_id(*job, id);
    // It was given up for lost. With the credentials in this order, what it wrote can still be uploaded.
    if (rank != nullptr && rank->agent_id == agent.id && !rank->holds_slot()) instruct(*job, *rank);
  }
  for (const std::string& id : std::set(agent.rank_ids)) {
    Job& job = state_.jobs.at(task_of(id));
    Allocation& rank = *rank_with_id(job, id);
    const bool can_begin = rank.state == AllocationState::Pulling && agent.info.jobs.cpus > 0;
    if (can_begin || contains(held, id)) {
      instruct(job, rank);
    } else {
      handle_exit(job, rank, {ExitCause::Crashed, fmt::format("agent {} came back without it", agent.id)});
    }
  }
}

void Step::lose_ranks(const Agent& agent) {
  for (const std::string& id : std::set(agent.rank_ids)) {
    Job& job = state_.jobs.at(task_of(id));
    end_job(job, ExitReason::AgentLost, fmt::format("agent {} was lost", agent.id));
    end_rank(job, *rank_with_id(job, id));
  }
}

void Step::check_deadline(Job& job) {
  if (job.exit_reason != ExitReason::None) return;
  const auto is_past = [&](Time due) {
    if (due > now_) state_.reminders.insert({due, Reminder::Kind::JobDeadline, job.id});
    return due <= now_;
  };
  const std::optional<Time> started = job.started_at();
  const std::optional<Time> chief_ended = job.allocations.front().ended_at;
  if (!job.spec->vertex_parent.empty() && chief_ended && is_past(*chief_ended + kGraceAfterChief)) {
    job.exit_code = 0;
    end_job(job, ExitReason::Completed, "");
  } else if (started && job.spec->timeout > 0s && is_past(*started + job.spec->timeout)) {
    end_job(job, ExitReason::Expired,
            "it has run for its time limit of " + format_duration(job.spec->timeout));
  }
}

void Step::end_job(Job& job, ExitReason reason, const std::string& message) {
  if (job.exit_reason != ExitReason::None) return;
  if (job.state() == JobState::Queued) dequeue(job);
  job.exit_reason = reason;
  job.exit_message = message;
  if (reason == ExitReason::Completed) {
    log(job, LogLevel::Info, "Succeeded");
  } else {
    log(job, reason == ExitReason::Killed ? LogLevel::Info : LogLevel::Error,
        fmt::format("Ended: {}", first_line(message)));
  }
  for (Allocation& rank : job.allocations) {
    if (rank.active()) {
      rank.exit_reason = reason;
      rank.exit_message = first_line(message);
    }
    if (rank.active() && rank.holds_slot()) {
      rank.state = AllocationState::Terminating;
      instruct(job, rank);
    } else if (!rank.holds_slot()) {
      end_rank(job, rank);
    }
  }
}

void Step::end_rank(Job& job, Allocation& rank) {
  if (rank.holds_slot()) give_back(job, rank);
  rank.state = AllocationState::Terminated;
  if (!rank.ended_at) rank.ended_at = now_;
  settle(job,
         {rank_of(rank), protocol::CaptureState::Failed, "the rank ended before its trace was finished"});
  outcome_.changed_tasks.insert(job.id);
  const auto has_ended = [](const Allocation& one) { return one.ended_at.has_value(); };
  if (job.exit_reason == ExitReason::None || !std::ranges::all_of(job.allocations, has_ended)) return;
  job.ended_at = now_;
  state_.jobs_by_owner[job.owner_id].erase(job.id);
  state_.jobs_by_workspace[job.workspace_id].erase(job.id);
}

}  // namespace tbhub::master::scheduler
