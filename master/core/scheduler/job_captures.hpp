#pragma once

#include "master/core/scheduler/step.hpp"

/// The profiler captures and the monitoring of running jobs.
namespace tbhub::master::scheduler {

/// Records how far a rank is with the open capture, unless the rank's part has ended already.
void record_capture_result(Step& step, Job& job, const protocol::RankCapture& result);
/// Fails the open capture if its time is up, and otherwise sets a reminder.
void check_capture_deadline(Step& step, Job& job);

}  // namespace tbhub::master::scheduler
