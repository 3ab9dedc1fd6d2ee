#pragma once

#include "master/core/scheduler/step.hpp"

/// How a job runs and ends. Its ranks start together, and no rank is ever started again.
namespace tbhub::master::scheduler {

void handle_report(Step& step, Job& job, Allocation& rank, const protocol::Report& report);
/// Compares the ranks that an agent should have with those that it holds as it connects.
void rejoin_ranks(Step& step, const Agent& agent, const Strings& held);
/// Fails the jobs that have a rank on a lost agent.
void abandon_ranks(Step& step, const Agent& agent);
/// Ends the job if its time is up, and otherwise sets a reminder.
void check_job_deadline(Step& step, Job& job);
/// Decides how the job ends and stops its ranks, unless its end is decided already.
void end_job(Step& step, Job& job, ExitReason reason, const std::string& message);

}  // namespace tbhub::master::scheduler
