#pragma once

#include "agent/index/query/file_series.hpp"

namespace tbhub::agent::data {

/// Adds a trial's reported metrics to the first of its runs. A later value for a step replaces the earlier
/// one. A point that the trial also wrote to its files shows once, and a written point that a resume went
/// back over is superseded.
void add_reported(const FileSeries& reported, std::vector<Run>& runs);

}  // namespace tbhub::agent::data
