#include "agent/index/query/series.hpp"

#include <algorithm>

namespace tbhub::agent::data {

double EventFile::min_time() const {
  double time = kNever;
  for (const Segment& segment : segments) time = std::min(time, segment.min_time);
  return time;
}

double EventFile::max_time() const {
  double time = -kNever;
  for (const Segment& segment : segments) time = std::max(time, segment.max_time);
  return time;
}

std::int64_t Slice::max_step() const {
  if (size() == chunk->count) return chunk->span.max_step;
  std::int64_t step = chunk->steps[end - 1];
  for (std::size_t i = begin; i < end && !chunk->is_rising; ++i) step = std::max(step, chunk->steps[i]);
  return step;
}

double Slice::max_time() const {
  if (size() == chunk->count) return chunk->span.max_time;
  double time = -kNever;
  for (std::size_t i = begin; i < end; ++i) time = std::max(time, chunk->time(i));
  return time;
}

std::size_t size_of(const Slices& slices) {
  std::size_t size = 0;
  for (const Slice& slice : slices) size += slice.size();
  return size;
}

void append_slice(Slices& slices, const Slice& slice) {
  if (!slices.empty() && slices.back().chunk == slice.chunk && slices.back().end == slice.begin) {
    slices.back().end = slice.end;
  } else if (slice.size() > 0) {
    slices.push_back(slice);
  }
}

void add_superseded(Superseded& to, const SeriesKey& key, const Slices& records) {
  if (!records.empty()) std::ranges::copy(records, std::back_inserter(to[key]));
}

std::int64_t Series::max_blob_count() const {
  std::int64_t count = 0;
  for (const Slice& slice : slices) {
    for (std::size_t i = slice.begin; i < slice.end; ++i)
      count = std::max(count, slice.chunk->blob_counts[i]);
  }
  return count;
}

const Series* Run::find(const SeriesKey& key) const {
  const auto found = std::ranges::lower_bound(series, key, {}, &Series::key);
  return found != series.end() && found->key() == key ? &*found : nullptr;
}

}  // namespace tbhub::agent::data
