#pragma once

#include "agent/job/profiling/step_rate.hpp"
#include "common/base/files.hpp"
#include "common/protocol/allocation.hpp"
#include "common/protocol/profiling.hpp"

/// The measurements of a monitored rank.
namespace tbhub::agent {

/// The run in the rank's logs that holds the measurements.
constexpr std::string_view kMonitorFolder = "system";

/// Returns the rates between two readings.
protocol::RankSample sample_between(const protocol::Usage& before, const protocol::Usage& after,
                                    Duration span);
/// Returns the sample as event records. `step` is their place on the charts.
std::string as_scalars(const protocol::RankSample& sample, std::int64_t step, Time time);
/// Notes the last step in the rank's newest event file, for a rank that has no hook.
void note_logged_step(StepRate& step_rate, const Fd& logs, Time time);

}  // namespace tbhub::agent
