#pragma once

#include "agent/index/query/folder_runs.hpp"
#include "agent/index/query/sampler.hpp"
#include "agent/index/runs/buckets.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tbhub::agent::data {

/// Reads all that the table of runs and its charts would.
inline void chart_all(const Run& run) {
  for (const MetricOverview& metric : overview_of(run).metrics) {
    for (const Axis axis : {Axis::Step, Axis::Relative}) {
      const PlottedSeries plotted{metric.series, axis, run.start_time};
      std::size_t count = 0;
      for (const Bucket& bucket : fill_buckets(plotted, {plotted.extent(), 5, 0.5})) count += bucket.count;
      expect(count <= metric.count);
      std::ignore = average_lines({plotted, plotted}, {{1, 3}, 5});
    }
  }
}

/// Applies the step rules, and reads all that a reply would. Returns the size of each series, and then the
/// counts.
inline std::vector<std::size_t> query_all(std::vector<EventFile> files) {
  const FolderRuns folder(std::move(files));
  std::vector<std::size_t> sizes;
  for (const Run& run : folder.runs()) {
    chart_all(run);
    for (const Series& series : run.series) {
      const bool is_scalar = series.metadata->data_class == DataClass::Scalar;
      const Slices sample = (is_scalar ? sample_scalars : sample_evenly)(series.slices, 9);
      sizes.push_back(size_of(series.slices));
      expect(size_of(sample) == std::min<std::size_t>(sizes.back(), 9));
      for (const Slice& slice : sample) {
        const Chunk& chunk = *slice.chunk;
        [[maybe_unused]] const volatile double value =
            is_scalar ? chunk.value(slice.end - 1) : slice.max_time();
        [[maybe_unused]] const volatile std::int64_t place =
            chunk.offsets[slice.end - 1] ^ chunk.lengths[slice.end - 1] ^ slice.max_step();
      }
    }
  }
  sizes.push_back(static_cast<std::size_t>(folder.superseded()));
  sizes.push_back(static_cast<std::size_t>(folder.skipped()));
  return sizes;
}

}  // namespace tbhub::agent::data
