#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/index/segment.hpp"
#include "common/base/lazy.hpp"

namespace tbhub::agent::data {

struct EventFile {
  /// The file's path in the board's tree.
  std::string path;
  /// True if the file holds a trial's reported metrics, which have rules of their own.
  bool is_reported = false;
  std::vector<Segment> segments;
  /// Is set if this is a later part of a file that a store holds in parts.
  const EventFile* first_part = nullptr;
  /// The whole mapping of the index that holds the segments, if they are in one.
  std::string_view mapping;

  /// The step rules take all parts of a file as one, which the first stands for.
  [[nodiscard]] const EventFile* whole() const { return first_part == nullptr ? this : first_part; }
  /// These cover all of the file's events.
  [[nodiscard]] double min_time() const;
  [[nodiscard]] double max_time() const;
};

/// One or more consecutive records of a chunk.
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
/// Appends a slice, or extends the last one if the new slice continues it.
void append_slice(Slices& slices, const Slice& slice);

/// Appends the slice's records for which `keeps(index in the chunk)` holds.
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

  static SeriesKey of_scalars(std::string_view tag) { return {tag, "scalars", DataClass::Scalar}; }
  [[nodiscard]] bool is_of_scalars() const { return *this == of_scalars(tag); }
  auto operator<=>(const SeriesKey&) const = default;
};

/// What a chart shows of one run and tag.
struct Series {
  std::string_view tag;
  const Metadata* metadata = nullptr;
  Slices slices;

  [[nodiscard]] SeriesKey key() const { return {tag, metadata->plugin, metadata->data_class}; }
  /// Returns the most blobs that any one record has.
  [[nodiscard]] std::int64_t max_blob_count() const;
};

/// The records that later ones have replaced, in the order in which that happened.
using Superseded = std::map<SeriesKey, Slices>;
void add_superseded(Superseded& to, const SeriesKey& key, const Slices& records);

struct RunOverview;

struct Run {
  /// The text that follows the folder's name in the run's name, such as `/[writer 2]`.
  std::string suffix;
  double start_time = 0;
  /// The series are sorted by their keys.
  std::vector<Series> series;
  Superseded superseded;
  /// See `overview_of`.
  Lazy<RunOverview> overview;

  [[nodiscard]] bool is_earlier_training() const { return suffix.find("/[earlier ") != std::string::npos; }
  [[nodiscard]] const Series* find(const SeriesKey& key) const;
};

}  // namespace tbhub::agent::data
