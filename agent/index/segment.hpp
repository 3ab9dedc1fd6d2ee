#pragma once

#include <bit>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/index/column.hpp"

/// A segment is the index of a range of whole records in one event file. It lists all records in the order
/// written, and the query decides which of them show.
namespace tbhub::agent::data {

/// Raise this version with any change in what a segment holds or means. An index of another version is
/// rebuilt.
constexpr std::uint32_t kIndexVersion = 2;

constexpr double kNever = std::numeric_limits<double>::infinity();

/// The values are TensorBoard's own.
enum class DataClass : std::uint8_t { Unknown, Scalar, Tensor, Blobs };

/// Says how a chunk's `values` are stored.
enum class NumberType : std::uint8_t { None, Float32, Float64, Int64 };

struct Metadata {
  /// The plugin is empty if the record names none. The record then belongs to the plugin that its tag last
  /// had.
  std::string_view plugin;
  DataClass data_class = DataClass::Unknown;
  std::string_view content;
  std::string_view display_name;
  std::string_view description;
  /// The record's text, if it is the one in which a trainer logs its arguments.
  std::string_view arguments;
};

/// In place of a count of blobs, this value marks a record that is one number.
constexpr std::int64_t kIsNumber = -1;

/// The steps and times that some records cover.
struct Span {
  std::int64_t min_step = std::numeric_limits<std::int64_t>::max();
  std::int64_t max_step = std::numeric_limits<std::int64_t>::min();
  double min_time = kNever;
  double max_time = -kNever;

  void add(const Span& other) {
    *this = {std::min(min_step, other.min_step), std::max(max_step, other.max_step),
             std::min(min_time, other.min_time), std::max(max_time, other.max_time)};
  }
  [[nodiscard]] bool overlaps(const Span& other) const {
    return min_step <= other.max_step && other.min_step <= max_step && min_time <= other.max_time &&
           other.min_time <= max_time;
  }
};

/// Where some scalars first have their least and greatest finite value, and one that is not finite. Each is
/// an index into their chunk.
struct Extremes {
  std::optional<std::size_t> lowest;
  std::optional<std::size_t> highest;
  std::optional<std::size_t> non_finite;
};

/// A block's records of one tag and plugin. A chunk points into the segment's bytes.
struct Chunk {
  std::string_view tag;
  /// The metadata of the chunk's first record.
  Metadata metadata;
  std::size_t count = 0;
  /// True if each step is higher than the one before.
  bool is_rising = false;
  /// True if no time is earlier than the one before.
  bool is_in_time_order = false;
  Span span;
  Column steps;
  Column times;
  /// A chunk of scalars has values, and any other chunk has positions. A chunk with no plugin has both.
  NumberType type = NumberType::None;
  const char* values = nullptr;
  /// The position in the event file of each `Summary.Value`, or for a graph of the whole event.
  Column offsets;
  Column lengths;
  Column blob_counts;
  /// These are stored, so that a table of runs reads no column.
  Extremes extremes;

  [[nodiscard]] double time(std::size_t i) const { return std::bit_cast<double>(times[i]); }

  template <class Number>
  [[nodiscard]] Number stored(std::size_t i) const {
    Number number = 0;
    std::memcpy(&number, values + (i * sizeof number), sizeof number);
    return number;
  }

  [[nodiscard]] double value(std::size_t i) const {
    if (type == NumberType::Float32) return stored<float>(i);
    return type == NumberType::Float64 ? stored<double>(i) : static_cast<double>(stored<std::int64_t>(i));
  }

  /// Calls `work` with a zero of the values' own type, so that a loop over them need not ask for it each
  /// time.
  template <class Work>
  auto with_number_type(const Work& work) const {
    if (type == NumberType::Float32) return work(0.0F);
    return type == NumberType::Float64 ? work(0.0) : work(std::int64_t{0});
  }

  [[nodiscard]] Extremes find_extremes(std::size_t begin, std::size_t end) const;
};

/// A writer's record that its run went back to a step.
struct Restart {
  std::int64_t step = 0;
  double time = 0;
};

/// The records from one restart to the next. Of a tag's chunks, the one with the last record comes last.
struct Block {
  std::optional<Restart> restart;
  std::vector<Chunk> chunks;
};

struct Segment {
  std::vector<Block> blocks;
  /// The times cover all of the segment's events.
  double min_time = kNever;
  double max_time = -kNever;
  /// Counts the records and values that could not be decoded.
  std::int64_t skipped = 0;
};

/// Writes a segment: a directory in protobuf, which is quick to read, and then the columns.
class SegmentWriter {
 public:
  void begin_block(const Restart& restart);
  struct Columns {
    std::span<const std::int64_t> steps;
    /// The times are the bit patterns of doubles.
    std::span<const std::int64_t> times;
    NumberType type = NumberType::None;
    std::string_view values;
    std::span<const std::int64_t> offsets;
    std::span<const std::int64_t> lengths;
    std::span<const std::int64_t> blob_counts;
  };
  void add_chunk(std::string_view tag, const Metadata& metadata, const Columns& columns);
  std::string finish(double min_time, double max_time, std::int64_t skipped);

 private:
  std::string directory_;
  std::string columns_;
};

/// Checks every length, so that each column of the result can be read up to its count. Throws if the segment
/// is malformed.
Segment read_segment(std::string_view bytes);

}  // namespace tbhub::agent::data
