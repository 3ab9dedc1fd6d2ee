#pragma once

#include "agent/index/query/series.hpp"
#include "common/events/summaries.hpp"

namespace tbhub::agent::data {

/// One point of a series of scalars, or none.
struct ScalarPoint {
  const Chunk* chunk = nullptr;
  std::size_t index = 0;

  explicit operator bool() const { return chunk != nullptr; }
  [[nodiscard]] std::int64_t step() const { return chunk->steps[index]; }
  [[nodiscard]] double value() const { return chunk->value(index); }
};

struct MetricOverview {
  std::string_view tag;
  const Series* series = nullptr;
  std::size_t count = 0;
  ScalarPoint last;
  /// The first points that have the least and the greatest finite value.
  ScalarPoint lowest;
  ScalarPoint highest;
  /// The first point that is NaN or infinite.
  ScalarPoint non_finite;
};

/// What a table shows of one run.
struct RunOverview {
  /// An hparams record counts before a trainer's arguments.
  events::Hyperparameters hparams;
  /// The metrics are sorted by tag.
  std::vector<MetricOverview> metrics;
  /// The highest step of any scalar.
  std::optional<std::int64_t> last_step;
  /// When the first scalar was written, and when the last record of any kind was.
  double first_time = kNever;
  double last_time = 0;
  bool has_superseded_points = false;

  [[nodiscard]] const MetricOverview* find(std::string_view tag) const;
  /// Returns the metric that best shows where the run went wrong, or null if all values are finite.
  [[nodiscard]] const MetricOverview* diverged() const;
};

/// The overview is computed once for each run. It takes a time that grows with the chunks, not the points.
const RunOverview& overview_of(const Run& run);

/// Returns whether `a` says more than `b` about where a run went wrong: a loss does, and then the earlier
/// step.
bool shows_divergence_better(const MetricOverview& a, const MetricOverview& b);

}  // namespace tbhub::agent::data
