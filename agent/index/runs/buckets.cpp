#include "agent/index/runs/buckets.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

namespace tbhub::agent::data {
namespace {

bool is_sorted_on(Axis axis, const Chunk& chunk) {
  return axis == Axis::Step ? chunk.is_rising : chunk.is_in_time_order;
}

/// Returns the first index for which `holds` is false. Runs are mostly short, so the search begins near
/// `begin`.
template <class Holds>
std::size_t end_of_run(std::size_t begin, std::size_t end, const Holds& holds) {
  std::size_t stride = 1;
  for (; begin + stride < end && holds(begin + stride); stride *= 2) begin += stride;
  const auto indices = std::views::iota(begin, std::min(begin + stride, end));
  return begin + static_cast<std::size_t>(std::ranges::partition_point(indices, holds) - indices.begin());
}

/// Widens the interval to the nearest point on each side, where there is one.
Interval with_neighbours(const PlottedSeries& plotted, const Interval& shown) {
  Interval wide{-kNever, kNever};
  for (const Slice& slice : plotted.series->slices) {
    const auto x = [&](std::size_t i) { return plotted.x_of(*slice.chunk, i); };
    const auto note = [&](std::size_t i) {
      if (x(i) < shown.from) wide.from = std::max(wide.from, x(i));
      if (x(i) > shown.to) wide.to = std::min(wide.to, x(i));
    };
    if (!is_sorted_on(plotted.axis, *slice.chunk)) {
      for (std::size_t i = slice.begin; i < slice.end; ++i) note(i);
      continue;
    }
    const std::size_t first =
        end_of_run(slice.begin, slice.end, [&](std::size_t i) { return x(i) < shown.from; });
    const std::size_t after = end_of_run(first, slice.end, [&](std::size_t i) { return x(i) <= shown.to; });
    if (first > slice.begin) note(first - 1);
    if (after < slice.end) note(after);
  }
  return wide;
}

constexpr std::size_t kBlock = 32;

/// TensorBoard's moving average, which starts at the first value and skips those that are not finite.
struct MovingAverage {
  explicit MovingAverage(double smoothing) : past(smoothing) {
    for (double& share : std::views::reverse(shares)) share = std::exchange(kept, kept * past) * (1 - past);
  }

  void add(double value) {
    sum = (sum * past) + (value * (1 - past));
    weight = (weight * past) + (1 - past);
  }
  /// Whether the weight has reached 1, as nearly as it ever will.
  [[nodiscard]] bool is_settled() const { return (weight * past) + (1 - past) == weight; }

  double past;
  double sum = 0;
  double weight = 0;
  /// After a block of points, the sum is `kept` times what it was, plus each point times its share.
  double kept = 1;
  std::array<double, kBlock> shares{};
};

/// Takes in points a block at a time, and needs a settled average. Stops before the last few, or before a
/// block with a point that is not finite, and returns where that is.
template <class Number, bool IsSmoothed>
std::size_t fill_by_blocks(Bucket& bucket, const Slice& slice, MovingAverage& average) {
  const Chunk chunk{.values = slice.chunk->values};
  const auto value = [&chunk](std::size_t i) { return static_cast<double>(chunk.stored<Number>(i)); };
  double low = bucket.lowest ? bucket.lowest.value() : kNever;
  double high = bucket.highest ? bucket.highest.value() : -kNever;
  double sum = 0;
  double smoothed = average.sum;
  std::size_t low_at = slice.end;
  std::size_t high_at = slice.end;
  std::size_t i = slice.begin;
  for (; i + kBlock <= slice.end; i += kBlock) {
    // On a vector, the comparisons cannot become branches, which noise would defeat.
    using Pair [[gnu::vector_size(2 * sizeof(double))]] = double;
    Pair least{kNever, kNever};
    Pair most = -least;
    Pair together{};
    Pair added{};
#pragma GCC unroll 16
    for (std::size_t at = 0; at < kBlock; at += 2) {
      const Pair two{value(i + at), value(i + at + 1)};
      least = two < least ? two : least;
      most = two > most ? two : most;
      together += two;
      if constexpr (IsSmoothed) added += two * Pair{average.shares[at], average.shares[at + 1]};
    }
    if (!std::isfinite(together[0] + together[1])) break;
    sum += together[0] + together[1];
    if constexpr (IsSmoothed) smoothed = (smoothed * average.kept) + (added[0] + added[1]);
    if (least[0] < low || least[1] < low)
      std::tie(low, low_at) = std::pair(std::min<double>({least[0], least[1]}), i);
    if (most[0] > high || most[1] > high)
      std::tie(high, high_at) = std::pair(std::max<double>({most[0], most[1]}), i);
  }
  const auto first_with = [&](double wanted, std::size_t at) {
    while (value(at) != wanted) ++at;
    return ScalarPoint{slice.chunk, at};
  };
  if (low_at != slice.end) bucket.lowest = first_with(low, low_at);
  if (high_at != slice.end) bucket.highest = first_with(high, high_at);
  // The smoothed points add up to the plain ones, and what the average has let go of meanwhile.
  bucket.sum += sum + ((average.sum - smoothed) * average.past / (1 - average.past));
  bucket.count += i - slice.begin;
  average.sum = smoothed;
  return i;
}

template <class Number, bool IsSmoothed>
void fill_from(Bucket& bucket, const Slice& slice, MovingAverage& average) {
  const std::size_t begin = !IsSmoothed || average.is_settled()
                                ? fill_by_blocks<Number, IsSmoothed>(bucket, slice, average)
                                : slice.begin;
  double low = bucket.lowest ? bucket.lowest.value() : kNever;
  double high = bucket.highest ? bucket.highest.value() : -kNever;
  double sum = 0;
  std::size_t count = slice.end - begin;
  const Chunk chunk{.values = slice.chunk->values};
  for (std::size_t i = begin; i < slice.end; ++i) {
    const auto value = static_cast<double>(chunk.stored<Number>(i));
    if (!std::isfinite(value)) [[unlikely]] {
      if (!bucket.non_finite) bucket.non_finite = {slice.chunk, i};
      --count;
      continue;
    }
    if (value < low) std::tie(low, bucket.lowest) = std::pair(value, ScalarPoint{slice.chunk, i});
    if (value > high) std::tie(high, bucket.highest) = std::pair(value, ScalarPoint{slice.chunk, i});
    if constexpr (IsSmoothed) average.add(value);
    sum += IsSmoothed ? average.sum / average.weight : value;
  }
  bucket.sum += sum;
  bucket.count += count;
}

void fill_bucket(Bucket& bucket, const Slice& slice, MovingAverage& average) {
  slice.chunk->with_number_type([&]<class Number>(Number /*zero*/) {
    (average.past == 0 ? fill_from<Number, false> : fill_from<Number, true>)(bucket, slice, average);
  });
}

struct LinePoint {
  double x = 0;
  double y = 0;
};

/// Adds a run's line to the running means, by Welford's method. `deviation` holds the sum of squares
/// meanwhile.
void add_line(std::vector<GroupPoint>& points, const std::vector<std::pair<std::size_t, LinePoint>>& line) {
  for (std::size_t i = 0; i < line.size(); ++i) {
    const auto& [first, from] = line[i];
    const auto& [next, to] = line[std::min(i + 1, line.size() - 1)];
    for (std::size_t bucket = first; bucket < std::max(next, first + 1); ++bucket) {
      GroupPoint& point = points[bucket];
      const double share = bucket == first ? 0 : (point.x - from.x) / (to.x - from.x);
      const double y = std::lerp(from.y, to.y, share);
      const double distance = y - point.mean;
      point.mean += distance / static_cast<double>(++point.runs);
      point.deviation += distance * (y - point.mean);
    }
  }
}

}  // namespace

Interval PlottedSeries::extent() const {
  Interval all;
  for (const Slice& slice : series->slices) {
    const std::size_t stride =
        is_sorted_on(axis, *slice.chunk) ? std::max<std::size_t>(slice.size() - 1, 1) : 1;
    for (std::size_t i = slice.begin; i < slice.end; i += stride) {
      const double x = x_of(*slice.chunk, i);
      all.add({x, x});
    }
  }
  return all;
}

std::size_t Viewport::bucket_of(double x) const {
  if (x < shown.from) return 0;
  if (x > shown.to) return buckets + 1;
  const double share = (x - shown.from) / (shown.to - shown.from);
  // The share is NaN if the interval is one point, or wider than a double can say.
  return std::isnan(share)
             ? 1
             : 1 + std::min(static_cast<std::size_t>(share * static_cast<double>(buckets)), buckets - 1);
}

double Bucket::mean() const {
  constexpr double kLargest = std::numeric_limits<double>::max();
  return std::isnan(sum) ? 0 : std::clamp(sum / static_cast<double>(count), -kLargest, kLargest);
}

std::vector<Bucket> fill_buckets(const PlottedSeries& plotted, const Viewport& viewport) {
  const Interval wide = with_neighbours(plotted, viewport.shown);
  std::vector<Bucket> buckets(viewport.buckets + 2);
  // The points outside the wider interval get numbers of their own, which no bucket has.
  const auto place_of = [&](const Chunk& chunk, std::size_t i) {
    const double x = plotted.x_of(chunk, i);
    return x < wide.from || x > wide.to ? buckets.size() + (x > wide.to ? 1 : 0) : viewport.bucket_of(x);
  };
  MovingAverage average(viewport.smoothing);
  // These points reach the average only if a shown one follows them.
  Slices unshown;
  Bucket ignored;
  for (const Slice& slice : plotted.series->slices) {
    const Chunk& chunk = *slice.chunk;
    for (Slice part{slice.file, &chunk, slice.begin, slice.begin}; (part.begin = part.end) < slice.end;) {
      const std::size_t place = place_of(chunk, part.begin);
      const auto is_alike = [&](std::size_t i) { return place_of(chunk, i) == place; };
      part.end =
          is_sorted_on(plotted.axis, chunk) ? end_of_run(part.begin, slice.end, is_alike) : part.begin + 1;
      if (place >= buckets.size()) {
        if (viewport.smoothing > 0) append_slice(unshown, part);
        continue;
      }
      for (const Slice& earlier : std::exchange(unshown, {})) fill_bucket(ignored, earlier, average);
      buckets[place].extent.add({plotted.x_of(chunk, part.begin), plotted.x_of(chunk, part.end - 1)});
      fill_bucket(buckets[place], part, average);
    }
  }
  std::erase_if(buckets, [](const Bucket& bucket) { return bucket.count == 0 && !bucket.non_finite; });
  return buckets;
}

GroupLine average_lines(const std::vector<PlottedSeries>& runs, const Viewport& viewport) {
  std::vector<std::vector<std::pair<std::size_t, LinePoint>>> lines;
  std::vector<Interval> extents(viewport.buckets + 2);
  std::map<std::size_t, std::pair<double, ScalarPoint>> non_finite;
  for (const PlottedSeries& run : runs) {
    auto& line = lines.emplace_back();
    for (const Bucket& bucket : fill_buckets(run, viewport)) {
      const std::size_t place = viewport.bucket_of(bucket.x());
      if (const ScalarPoint& point = bucket.non_finite)
        non_finite.try_emplace(place, run.x_of(*point.chunk, point.index), point);
      if (bucket.count == 0) continue;
      line.emplace_back(place, LinePoint{bucket.x(), bucket.mean()});
      extents[place].add({bucket.x(), bucket.x()});
    }
  }
  std::vector<GroupPoint> points;
  points.reserve(extents.size());
  for (const Interval& extent : extents) points.push_back({Bucket{extent}.x()});
  for (const auto& line : lines) add_line(points, line);
  // A bucket in which no run has a point has no place on the axis.
  std::erase_if(points, [](const GroupPoint& point) { return std::isnan(point.x); });
  for (GroupPoint& point : points)
    point.deviation = point.runs > 1 ? std::sqrt(point.deviation / static_cast<double>(point.runs - 1)) : 0;
  GroupLine group{std::move(points)};
  for (const auto& [place, point] : non_finite) group.non_finite.push_back(point);
  return group;
}

}  // namespace tbhub::agent::data
