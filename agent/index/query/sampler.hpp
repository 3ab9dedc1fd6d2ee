#pragma once

#include "agent/index/query/series.hpp"

namespace tbhub::agent::data {

constexpr std::size_t kAllRecords = std::numeric_limits<std::size_t>::max();

/// Returns exactly `limit` of the records, or all if there are fewer. The sample is spread evenly, and
/// includes the last record.
Slices sample_evenly(const Slices& records, std::size_t limit);

/// Samples scalars in the same way, but also keeps the first point, the last few, the extremes, the first NaN
/// and the highest spikes. TensorBoard smooths over whichever points it gets, so most must stay an even
/// sample: the least and greatest of each bucket would pull a smoothed line up by half.
Slices sample_scalars(const Slices& points, std::size_t limit);

}  // namespace tbhub::agent::data
