#include "agent/index/segment.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/base/check.hpp"
#include "common/base/error.hpp"

namespace tbhub::agent::data {
namespace {

using protozero::pbf_wire_type;

// A segment has the first two fields, and its directory is a series of the other three.
constexpr std::uint32_t kDirectory = 1;
constexpr std::uint32_t kColumns = 2;
constexpr std::uint32_t kRestartEntry = 3;
constexpr std::uint32_t kChunkEntry = 4;
constexpr std::uint32_t kTotalsEntry = 5;

/// No range holds this many records. Without a limit, columns of width 0 would allow any count.
constexpr std::uint64_t kMaxChunkCount = std::uint64_t{1} << 27U;

[[noreturn]] void throw_malformed() { throw Error(Code::Internal, "a segment of the index is malformed"); }

/// An entry is varints and texts in a fixed order, with no keys.
class EntryWriter {
 public:
  void number(std::uint64_t value) { protozero::write_varint(std::back_inserter(bytes_), value); }
  void integer(std::int64_t value) { number(protozero::encode_zigzag64(value)); }
  void time(double value) { number(std::bit_cast<std::uint64_t>(value)); }
  void index(std::optional<std::size_t> value) { number(value ? *value + 1 : 0); }
  void text(std::string_view value) {
    number(value.size());
    bytes_ += value;
  }
  void column(std::span<const std::int64_t> numbers, std::string& columns) {
    const Column encoded = encode_column(numbers, columns);
    integer(static_cast<std::int64_t>(encoded.base));
    integer(static_cast<std::int64_t>(encoded.stride));
    number(encoded.width);
  }
  void add_to(std::string& directory, std::uint32_t kind) const {
    protozero::pbf_writer(directory).add_bytes(kind, bytes_);
  }

 private:
  std::string bytes_;
};

std::string_view take_bytes(std::string_view& from, std::uint64_t count) {
  if (count > from.size()) throw_malformed();
  const std::string_view taken = from.substr(0, count);
  from.remove_prefix(count);
  return taken;
}

class EntryReader {
 public:
  explicit EntryReader(protozero::data_view entry) : rest_(entry.data(), entry.size()) {}

  std::uint64_t number(std::uint64_t most = std::numeric_limits<std::uint64_t>::max()) {
    const char* next = std::to_address(rest_.begin());
    const char* end = std::to_address(rest_.end());
    const std::uint64_t value = protozero::decode_varint(&next, end);
    if (value > most) throw_malformed();
    rest_ = {next, end};
    return value;
  }
  std::int64_t integer() { return protozero::decode_zigzag64(number()); }
  double time() {
    const auto value = std::bit_cast<double>(number());
    if (std::isnan(value)) throw_malformed();
    return value;
  }
  std::optional<std::size_t> index(std::size_t count) {
    const std::uint64_t value = number(count);
    return value == 0 ? std::nullopt : std::optional(value - 1);
  }
  std::string_view text() { return take_bytes(rest_, number()); }
  Column column(std::size_t count, std::string_view& columns) {
    Column column{static_cast<std::uint64_t>(integer()), static_cast<std::uint64_t>(integer()),
                  number(sizeof(std::uint64_t))};
    column.residuals = std::to_address(take_bytes(columns, count * column.width).begin());
    return column;
  }

 private:
  std::string_view rest_;
};

std::size_t width_of(NumberType type) {
  constexpr std::array<std::size_t, 4> kWidths{0, sizeof(float), sizeof(double), sizeof(std::int64_t)};
  return kWidths.at(static_cast<std::size_t>(type));
}

Chunk read_chunk(EntryReader entry, std::string_view& columns) {
  Chunk chunk{.tag = entry.text(),
              .metadata = {entry.text(),
                           static_cast<DataClass>(entry.number(static_cast<std::uint64_t>(DataClass::Blobs))),
                           entry.text(), entry.text(), entry.text(), entry.text()},
              .count = entry.number(kMaxChunkCount),
              .is_rising = entry.number() != 0,
              .is_in_time_order = entry.number() != 0,
              .span = {entry.integer(), entry.integer(), entry.time(), entry.time()},
              .type = static_cast<NumberType>(entry.number(static_cast<std::uint64_t>(NumberType::Int64)))};
  const bool needs_values = chunk.metadata.plugin.empty() || chunk.metadata.data_class == DataClass::Scalar;
  if (needs_values && chunk.count > 0 && chunk.type == NumberType::None) throw_malformed();
  chunk.values = std::to_address(take_bytes(columns, chunk.count * width_of(chunk.type)).begin());
  for (Column* column : {&chunk.steps, &chunk.times, &chunk.offsets, &chunk.lengths, &chunk.blob_counts})
    *column = entry.column(chunk.count, columns);
  chunk.extremes = {entry.index(chunk.count), entry.index(chunk.count), entry.index(chunk.count)};
  if (chunk.extremes.lowest.has_value() != chunk.extremes.highest.has_value()) throw_malformed();
  return chunk;
}

}  // namespace

Extremes Chunk::find_extremes(std::size_t begin, std::size_t end) const {
  return with_number_type([&]<class Number>(Number low) {
    Extremes found;
    Number high = low;
    for (std::size_t i = begin; i < end; ++i) {
      const auto number = stored<Number>(i);
      if (!std::isfinite(number)) {
        found.non_finite = found.non_finite.value_or(i);
        continue;
      }
      if (!found.lowest || number < low) std::tie(low, found.lowest) = std::pair(number, i);
      if (!found.highest || number > high) std::tie(high, found.highest) = std::pair(number, i);
    }
    return found;
  });
}

void SegmentWriter::begin_block(const Restart& restart) {
  EntryWriter entry;
  entry.integer(restart.step);
  entry.time(restart.time);
  entry.add_to(directory_, kRestartEntry);
}

void SegmentWriter::add_chunk(std::string_view tag, const Metadata& metadata, const Columns& columns) {
  CHECK(columns.times.size() == columns.steps.size());
  Span span;
  bool is_in_time_order = true;
  for (std::size_t i = 0; i < columns.steps.size(); ++i) {
    const auto time = std::bit_cast<double>(columns.times[i]);
    is_in_time_order = is_in_time_order && time >= span.max_time;
    span.add({columns.steps[i], columns.steps[i], time, time});
  }
  EntryWriter entry;
  entry.text(tag);
  entry.text(metadata.plugin);
  entry.number(static_cast<std::uint64_t>(metadata.data_class));
  for (const std::string_view text :
       {metadata.content, metadata.display_name, metadata.description, metadata.arguments})
    entry.text(text);
  entry.number(columns.steps.size());
  entry.number(std::ranges::adjacent_find(columns.steps, std::greater_equal()) == columns.steps.end() ? 1
                                                                                                      : 0);
  entry.number(is_in_time_order ? 1 : 0);
  entry.integer(span.min_step);
  entry.integer(span.max_step);
  entry.time(span.min_time);
  entry.time(span.max_time);
  entry.number(static_cast<std::uint64_t>(columns.type));
  columns_ += columns.values;
  for (const auto& numbers :
       {columns.steps, columns.times, columns.offsets, columns.lengths, columns.blob_counts})
    entry.column(numbers, columns_);
  const Chunk scalars{.type = columns.type, .values = std::to_address(columns.values.begin())};
  const Extremes extremes =
      scalars.find_extremes(0, columns.type == NumberType::None ? 0 : columns.steps.size());
  for (const auto& index : {extremes.lowest, extremes.highest, extremes.non_finite}) entry.index(index);
  entry.add_to(directory_, kChunkEntry);
}

std::string SegmentWriter::finish(double min_time, double max_time, std::int64_t skipped) {
  EntryWriter entry;
  entry.time(min_time);
  entry.time(max_time);
  entry.integer(skipped);
  entry.add_to(directory_, kTotalsEntry);
  std::string bytes;
  protozero::pbf_writer segment(bytes);
  segment.add_bytes(kDirectory, directory_);
  segment.add_bytes(kColumns, columns_);
  return bytes;
}

Segment read_segment(std::string_view bytes) try {
  protozero::pbf_reader whole(std::to_address(bytes.begin()), bytes.size());
  if (!whole.next(kDirectory, pbf_wire_type::length_delimited)) throw_malformed();
  protozero::pbf_reader directory = whole.get_message();
  if (!whole.next(kColumns, pbf_wire_type::length_delimited)) throw_malformed();
  const protozero::data_view all_columns = whole.get_view();
  std::string_view columns(all_columns.data(), all_columns.size());

  Segment segment{.blocks = std::vector<Block>(1)};
  while (directory.next()) {
    if (directory.wire_type() != pbf_wire_type::length_delimited) throw_malformed();
    const std::uint32_t kind = directory.tag();
    EntryReader entry(directory.get_view());
    if (kind == kRestartEntry) {
      segment.blocks.push_back({Restart{entry.integer(), entry.time()}});
    } else if (kind == kChunkEntry) {
      segment.blocks.back().chunks.push_back(read_chunk(entry, columns));
    } else {
      segment.min_time = entry.time();
      segment.max_time = entry.time();
      segment.skipped = std::clamp<std::int64_t>(entry.integer(), 0, kMaxChunkCount);
    }
  }
  return segment;
} catch (const protozero::exception&) {
  throw_malformed();
}

}  // namespace tbhub::agent::data
