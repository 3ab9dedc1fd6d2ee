#pragma once

#include "agent/index/query/series.hpp"

namespace tbhub::agent::data {

constexpr std::size_t kAllRecords = std::numeric_limits<std::size_t>::max();

/// Exactly `limit` of the records, or all if they are fewer. They are spread evenly, and the last is among
/// them.
Slices sample_evenly(const Slices& records, std::size_t limit);

/// The same for scalars, with the first point, the last few, the extremes, the first NaN and the highest
/// spikes among them. TensorBoard smooths over whichever points it gets, so most must stay an even sample:
/// the least and greatest of each bucket would pull a smoothed line up by half.
Slices sample_scalars(const Slices& points, std::size_t limit);

}  // namespace tbhub::agent::data
