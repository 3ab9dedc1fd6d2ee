#include "agent/index/query/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "common/base/check.hpp"

namespace tbhub::agent::data {
namespace {

constexpr std::size_t kLeastWindowPoints = 64;
constexpr std::size_t kMaxWindows = 1000;
/// A window is compared with this many windows on each side.
constexpr std::size_t kNeighbours = 15;
/// An extreme is rare if it lies this many times further from its window's mean than is usual nearby.
constexpr double kRare = 4;
/// With this many last points kept, a spike near the end has faded from the smoothed value that a card shows.
constexpr std::size_t kLastPoints = 12;
constexpr std::size_t kNowhere = std::numeric_limits<std::size_t>::max();

/// Positions count through all of a series' slices.
struct Extreme {
  double value;
  std::size_t position = kNowhere;
};

struct Window {
  double sum = 0;
  std::size_t finite_count = 0;
  Extreme high{-kNever};
  Extreme low{kNever};
  std::size_t first_not_finite = kNowhere;
  std::size_t first_nan = kNowhere;

  template <class Number>
  void add(const Chunk& chunk, std::size_t begin, std::size_t end, std::size_t position) {
    // The loop works on a copy, so that the compiler keeps it in registers.
    Window window = *this;
    for (std::size_t i = begin; i < end; ++i, ++position) {
      const auto value = static_cast<double>(chunk.stored<Number>(i));
      if (!std::isfinite(value)) [[unlikely]] {
        window.first_not_finite = std::min(window.first_not_finite, position);
        if (std::isnan(value)) window.first_nan = std::min(window.first_nan, position);
        continue;
      }
      window.sum += value;
      ++window.finite_count;
      if (value > window.high.value) window.high = {value, position};
      if (value < window.low.value) window.low = {value, position};
    }
    *this = window;
  }

  [[nodiscard]] double distance_of(const Extreme& extreme) const {
    const double distance = std::abs(extreme.value - (sum / static_cast<double>(finite_count)));
    return high.value > low.value && std::isfinite(distance) ? distance : 0;
  }
};

std::vector<Window> windows_of(const Slices& points, std::size_t size) {
  std::vector<Window> windows(std::clamp<std::size_t>(size / kLeastWindowPoints, 1, kMaxWindows));
  std::size_t position = 0;
  std::size_t current = 0;
  for (const Slice& slice : points) {
    const Chunk& chunk = *slice.chunk;
    for (std::size_t begin = slice.begin; begin < slice.end;) {
      const std::size_t window_end = (current + 1) * size / windows.size();
      const std::size_t end = std::min(slice.end, begin + (window_end - position));
      Window& window = windows[current];
      if (chunk.type == NumberType::Float32) window.add<float>(chunk, begin, end, position);
      if (chunk.type == NumberType::Float64) window.add<double>(chunk, begin, end, position);
      if (chunk.type == NumberType::Int64) window.add<std::int64_t>(chunk, begin, end, position);
      position += end - begin;
      begin = end;
      if (position == window_end) ++current;
    }
  }
  return windows;
}

struct Spike {
  double distance;
  std::size_t position;
};

void add_spikes(const std::vector<Window>& windows, Extreme Window::* side, std::vector<Spike>& spikes) {
  std::vector<double> distances;
  distances.reserve(windows.size());
  for (const Window& window : windows) distances.push_back(window.distance_of(window.*side));
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const std::size_t first = i - std::min(i, kNeighbours);
    const std::span<const double> around(&distances[first],
                                         std::min(i + kNeighbours + 1, windows.size()) - first);
    // The usual distance is the lower quartile, so that frequent spikes still count.
    const auto is_far_less = [&](double other) { return kRare * other < distances[i]; };
    if (std::cmp_greater(std::ranges::count_if(around, is_far_less), around.size() / 4))
      spikes.push_back({distances[i], (windows[i].*side).position});
  }
}

/// Returns the positions that must show, the most important first. Some may repeat, or be `kNowhere`.
std::vector<std::size_t> required_positions(const Slices& points, std::size_t size, std::size_t limit) {
  const std::vector<Window> windows = windows_of(points, size);
  Window whole;
  std::vector<Spike> spikes;
  for (const Window& window : windows) {
    if (window.high.value > whole.high.value) whole.high = window.high;
    if (window.low.value < whole.low.value) whole.low = window.low;
    whole.first_not_finite = std::min(whole.first_not_finite, window.first_not_finite);
    whole.first_nan = std::min(whole.first_nan, window.first_nan);
    // A value that is not finite ranks lowest, or a run that has long been NaN would crowd out its spikes.
    if (window.first_not_finite != kNowhere) spikes.push_back({0, window.first_not_finite});
  }
  add_spikes(windows, &Window::high, spikes);
  add_spikes(windows, &Window::low, spikes);
  // Spikes are ranked by height, because beside a flat stretch even plain noise is rare.
  std::ranges::stable_sort(spikes, std::greater(), &Spike::distance);

  std::vector<std::size_t> positions{
      size - 1, 0, whole.high.position, whole.low.position, whole.first_nan, whole.first_not_finite};
  for (std::size_t i = 1; i <= std::min(kLastPoints, limit / 4); ++i) positions.push_back(size - i);
  for (std::size_t i = 0; i < std::min(spikes.size(), limit / 4); ++i)
    positions.push_back(spikes[i].position);
  return positions;
}

/// Picks the required positions, and of the other records the last of each equal bucket.
Slices pick(const Slices& records, std::size_t size, std::size_t limit,
            const std::vector<std::size_t>& required) {
  CHECK(limit < size);
  std::set<std::size_t> fixed;
  for (const std::size_t position : required) {
    if (position != kNowhere && fixed.size() < limit) fixed.insert(position);
  }
  Slices picked;
  auto slice = records.begin();
  std::size_t slice_position = 0;
  const auto take = [&](std::size_t position) {
    for (; position >= slice_position + slice->size(); ++slice) slice_position += slice->size();
    const std::size_t i = slice->begin + (position - slice_position);
    append_slice(picked, {slice->file, slice->chunk, i, i + 1});
  };
  const std::size_t buckets = limit - fixed.size();
  auto next_fixed = fixed.begin();
  std::size_t passed = 0;
  for (std::size_t bucket = 1; bucket <= buckets; ++bucket) {
    const std::size_t rank = (bucket * (size - fixed.size()) / buckets) - 1;
    for (; next_fixed != fixed.end() && *next_fixed <= rank + passed; ++passed) take(*next_fixed++);
    take(rank + passed);
  }
  std::for_each(next_fixed, fixed.end(), take);
  return picked;
}

}  // namespace

Slices sample_evenly(const Slices& records, std::size_t limit) {
  const std::size_t size = size_of(records);
  return size <= limit ? records : pick(records, size, limit, {size - 1, 0});
}

Slices sample_scalars(const Slices& points, std::size_t limit) {
  const std::size_t size = size_of(points);
  if (size <= limit || limit <= 2) return sample_evenly(points, limit);
  return pick(points, size, limit, required_positions(points, size, limit));
}

}  // namespace tbhub::agent::data
