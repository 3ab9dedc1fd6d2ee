#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/index/segment.hpp"

namespace tbhub::agent::data {

struct EventFile {
  /// In the board's tree.
  std::string path;
  /// It holds a trial's reported metrics, which have rules of their own.
  bool is_reported = false;
  std::vector<Segment> segments;

  /// Of all its events.
  [[nodiscard]] double min_time() const;
  [[nodiscard]] double max_time() const;
};

/// Some neighbouring records of a chunk, and never none.
struct Slice {
  const EventFile* file = nullptr;
  const Chunk* chunk = nullptr;
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] std::int64_t max_step() const;
  [[nodiscard]] double max_time() const;
};
using Slices = std::vector<Slice>;

std::size_t size_of(const Slices& slices);
/// Lengthens the last slice if the new one goes on from it.
void append_slice(Slices& slices, const Slice& slice);

/// Appends those of its records for which `keeps(index in the chunk)` holds.
template <class Keeps>
void append_if(Slices& slices, const Slice& slice, const Keeps& keeps) {
  for (std::size_t i = slice.begin; i < slice.end; ++i) {
    if (keeps(i)) append_slice(slices, {slice.file, slice.chunk, i, i + 1});
  }
}

/// One tag may hold scalars and histograms, say, and each is a series of its own.
struct SeriesKey {
  std::string_view tag;
  std::string_view plugin;
  DataClass data_class = DataClass::Unknown;

  auto operator<=>(const SeriesKey&) const = default;
};

/// What a chart shows of one run and tag.
struct Series {
  std::string_view tag;
  const Metadata* metadata = nullptr;
  Slices slices;

  [[nodiscard]] SeriesKey key() const { return {tag, metadata->plugin, metadata->data_class}; }
  /// Of any one record.
  [[nodiscard]] std::int64_t max_blob_count() const;
};

struct Run {
  /// What follows the folder's name, such as `/[writer 2]`.
  std::string suffix;
  double start_time = 0;
  /// In the order of their keys.
  std::vector<Series> series;

  [[nodiscard]] const Series* find(const SeriesKey& key) const;
};

}  // namespace tbhub::agent::data
