#pragma once

#include "agent/index/runs/overview.hpp"

/// Reduces series of any length to what a chart can draw. Every point counts, so no spike is lost.
namespace tbhub::agent::data {

enum class Axis : std::uint8_t { Step, Relative, Wall };

struct Interval {
  double from = kNever;
  double to = -kNever;

  void add(const Interval& other) { *this = {std::min(from, other.from), std::max(to, other.to)}; }
};

/// A series, and where its points lie on a chart's horizontal axis.
struct PlottedSeries {
  const Series* series = nullptr;
  Axis axis = Axis::Step;
  /// The time at which the relative axis is zero.
  double origin = 0;

  [[nodiscard]] double x_of(const Chunk& chunk, std::size_t i) const {
    if (axis == Axis::Step) return static_cast<double>(chunk.steps[i]);
    return chunk.time(i) - (axis == Axis::Relative ? origin : 0);
  }
  [[nodiscard]] Interval extent() const;
};

struct Viewport {
  Interval shown;
  std::size_t buckets = 1;
  /// The weight of the past in TensorBoard's moving average, from 0 up to but not including 1.
  double smoothing = 0;

  /// Buckets count from 1. What lies before the interval is in bucket 0, and what lies after it in one past
  /// the last.
  [[nodiscard]] std::size_t bucket_of(double x) const;
};

struct Bucket {
  Interval extent;
  /// These four are about the finite values. The sum is that of the smoothed ones.
  std::size_t count = 0;
  double sum = 0;
  ScalarPoint lowest;
  ScalarPoint highest;
  ScalarPoint non_finite;

  [[nodiscard]] double x() const { return (extent.from / 2) + (extent.to / 2); }
  [[nodiscard]] double mean() const;
};

/// Returns the buckets that hold any point, in order. The nearest point on each side of the interval is among
/// them, so that a line runs to the chart's edges. The average runs over all earlier points, shown or not.
std::vector<Bucket> fill_buckets(const PlottedSeries& plotted, const Viewport& viewport);

struct GroupPoint {
  double x = 0;
  double mean = 0;
  /// The sample's standard deviation, which is zero for one run.
  double deviation = 0;
  std::size_t runs = 0;
};

struct GroupLine {
  std::vector<GroupPoint> points;
  /// By place, one point for each bucket in which a run is not finite. The mean leaves that run out there.
  std::vector<std::pair<double, ScalarPoint>> non_finite;
};

/// Averages the runs' lines. A run counts wherever its line passes, so runs need not log at the same steps.
GroupLine average_lines(const std::vector<PlottedSeries>& runs, const Viewport& viewport);

}  // namespace tbhub::agent::data
