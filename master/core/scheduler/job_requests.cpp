// What users ask of jobs.

#include "master/core/scheduler/handlers.hpp"
#include "master/core/scheduler/job_fit.hpp"
#include "master/core/scheduler/job_lifecycle.hpp"
#include "master/core/scheduler/quotas.hpp"

namespace tbhub::master::scheduler {
namespace {

using protocol::LogLevel;

constexpr std::size_t kMaxQueuedJobs = 10000;
/// A user with fewer jobs is not refused for a queue that others have filled.
constexpr std::size_t kJobsAlwaysTaken = 100;

void require_could_run(const State& state, const JobSpec& job) {
  std::vector<const Agent*> known;
  for (const auto& [id, agent] : state.agents) {
    if (agent.info.pool == job.pool) known.push_back(&agent);
  }
  // A pool that has had no agent yet may get one of any size.
  if (const std::string cause = known.empty() ? "" : why_unfit(known, job); !cause.empty())
    throw Error(Code::InvalidArgument, "the job could never run: {}; ask for less, or choose another pool",
                cause);
}

void require_room_in_job_queue(const Ledger& ledger, const Job& job) {
  if (ledger.line(TaskKind::Job, job.spec->pool, kSharedLine).size() >= kMaxQueuedJobs &&
      ledger.live(TaskKind::Job, {QuotaHolder::Kind::User, job.owner_id}).size() >= kJobsAlwaysTaken)
    throw Error(Code::ResourceExhausted, "pool {} has {} jobs waiting, its limit; try again later",
                job.spec->pool, kMaxQueuedJobs);
}

}  // namespace

void handle(Step& step, event::Submit& submit) {
  Job& wanted = submit.job;
  if (const Job* known = step.find_job(wanted.id)) {
    if (!std::ranges::equal(known->launch_keys, wanted.launch_keys, {}, &LaunchKey::body, &LaunchKey::body))
      throw Error(Code::AlreadyExists,
                  "this Idempotency-Key has submitted {} from another request; use a new key", known->name);
    step.receipt.reused = true;
    return;
  }
  step.permissions_of(wanted).require_job(*wanted.spec);
  require_could_run(step.state, *wanted.spec);
  require_room_in_job_queue(step.state.ledger, wanted);
  require_quotas(step.state, wanted);
  if (submit.is_dry_run) return;

  wanted.created_at = step.now;
  for (const int group : wanted.spec->groups_by_rank()) {
    const std::int64_t memory = wanted.spec->groups[static_cast<std::size_t>(group)].memory_bytes;
    wanted.allocations.push_back({.task_id = wanted.id,
                                  .number = static_cast<int>(wanted.allocations.size()) + 1,
                                  .memory_limit = memory,
                                  .memory_reservation = memory,
                                  .queued_at = step.now,
                                  .not_before = step.now});
  }
  Job& job = step.state.jobs.emplace(wanted.id, std::move(wanted)).first->second;
  step.log(job, LogLevel::Info, "Submitted by " + job.owner_name);
  job.owner_name = step.state.organisation->users.at(job.owner_id)->name;
  step.state.ledger.set_live(TaskKind::Job, job, true);
  step.enqueue(position_of(job));
}

void handle(Step& step, const event::Cancel& cancel) {
  end_job(step, step.requested_job(cancel.job_id), ExitReason::Killed, "cancelled by " + cancel.by);
}

void handle(Step& step, const event::FoundNonFinite& found) {
  Job* job = step.find_job(found.job_id);
  const auto& [metric, at_step, value] = found.point;
  if (job == nullptr || (job->non_finite && job->non_finite->metric == metric)) return;
  job->non_finite = found.point;
  step.log(*job, LogLevel::Warning,
           fmt::format("The metric {} is {} at step {}", quote(metric), value, at_step));
}

void handle(Step& step, const event::DeleteJobs& deletion) {
  for (const std::string& id : deletion.job_ids) {
    if (const Job* job = step.find_job(id); job != nullptr && !job->ended_at)
      throw Error(Code::FailedPrecondition, "the job {} has not ended; cancel it first", quote(job->name));
  }
  for (const std::string& id : deletion.job_ids) {
    if (step.state.jobs.erase(id) > 0) step.outcome.changed_tasks.insert(id);
  }
}

}  // namespace tbhub::master::scheduler
