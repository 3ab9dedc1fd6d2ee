#pragma once

#include "agent/job/profiling/pace.hpp"
#include "common/base/files.hpp"
#include "common/protocol/allocation.hpp"
#include "common/protocol/profiling.hpp"

/// The measures of a monitored rank.
namespace tbhub::agent {

/// The run that holds them, in the rank's logs.
constexpr std::string_view kMonitorFolder = "system";

/// The rates between two readings.
protocol::RankSample sample_between(const protocol::Usage& before, const protocol::Usage& after,
                                    Duration span);
/// As event records. `step` is their place on the charts.
std::string as_scalars(const protocol::RankSample& sample, std::int64_t step, Time time);
/// For a rank with no hook: notes the last step in its newest event file.
void note_logged_step(StepPace& pace, const Fd& logs, Time time);

}  // namespace tbhub::agent
