#include "agent/index/indexer.hpp"

#include <malloc.h>
#include <unistd.h>
#include <protozero/pbf_writer.hpp>

#include <cmath>
#include <deque>
#include <unordered_map>

#include "agent/index/child/child.hpp"
#include "agent/index/child/privileges.hpp"
#include "agent/index/protobuf.hpp"
#include "agent/index/summary_value.hpp"
#include "common/base/error.hpp"
#include "common/events/fields.hpp"
#include "common/events/records.hpp"

namespace tbhub::agent::data {
namespace {

/// A read is small enough to stay in a core's cache until it is parsed.
constexpr std::size_t kReadBytes = 256 * kKiB;

constexpr Metadata kGraph{"graphs", DataClass::Blobs};
constexpr std::string_view kGraphTag = "__run_graph__";
constexpr Metadata kRunMetadata{"graph_tagged_run_metadata", DataClass::Blobs};

/// A chunk that is still growing.
class OpenChunk {
 public:
  explicit OpenChunk(const Metadata& metadata)
      : plugin_(metadata.plugin),
        data_class_(metadata.data_class),
        content_(metadata.content),
        display_name_(metadata.display_name),
        description_(metadata.description),
        arguments_(metadata.arguments) {}

  [[nodiscard]] bool is_for(const Metadata& metadata) const {
    return metadata.data_class == data_class_ && metadata.plugin == plugin_;
  }

  /// Returns false if the chunk holds scalars and the value is not a number.
  bool add(const SummaryValue& value, std::int64_t step, double time, std::int64_t offset,
           std::size_t length) {
    const bool is_scalar = data_class_ == DataClass::Scalar;
    const bool is_number = value.type != NumberType::None;
    if (is_scalar && !is_number) return false;
    steps_.push_back(step);
    times_.push_back(std::bit_cast<std::int64_t>(time));
    if (is_scalar || plugin_.empty()) add_number(is_number ? value.type : NumberType::Float32, value.bits);
    if (is_scalar) return true;
    offsets_.push_back(offset);
    lengths_.push_back(static_cast<std::int64_t>(length));
    blob_counts_.push_back(is_number ? kIsNumber : value.blob_count);
    return true;
  }

  [[nodiscard]] bool has_floats() const {
    return data_class_ == DataClass::Scalar && type_ == NumberType::Float32 && plugin_ == "scalars";
  }

  void add_float(float number, std::int64_t step, double time) {
    steps_.push_back(step);
    times_.push_back(std::bit_cast<std::int64_t>(time));
    values_.push_back(std::bit_cast<std::int64_t>(static_cast<double>(number)));
  }

  void write(std::string_view tag, SegmentWriter& writer) const {
    std::vector<float> floats(type_ == NumberType::Float32 ? values_.size() : 0);
    for (std::size_t i = 0; i < floats.size(); ++i)
      floats[i] = static_cast<float>(std::bit_cast<double>(values_[i]));
    const auto values = floats.empty() ? std::as_bytes(std::span(values_)) : std::as_bytes(std::span(floats));
    writer.add_chunk(tag, {plugin_, data_class_, content_, display_name_, description_, arguments_},
                     {steps_,
                      times_,
                      type_,
                      {reinterpret_cast<const char*>(values.data()), values.size()},
                      offsets_,
                      lengths_,
                      blob_counts_});
  }

 private:
  /// Numbers of different types all become doubles.
  void add_number(NumberType type, std::int64_t bits) {
    const auto widened = [](std::int64_t integer) {
      return std::bit_cast<std::int64_t>(static_cast<double>(integer));
    };
    if (type != type_) {
      if (type_ == NumberType::Int64) std::ranges::transform(values_, values_.begin(), widened);
      type_ = values_.empty() ? type : NumberType::Float64;
      if (type == NumberType::Int64 && type_ != type) bits = widened(bits);
    }
    values_.push_back(bits);
  }

  std::string plugin_;
  DataClass data_class_;
  std::string content_;
  std::string display_name_;
  std::string description_;
  std::string arguments_;
  NumberType type_ = NumberType::None;
  std::vector<std::int64_t> steps_;
  std::vector<std::int64_t> times_;
  std::vector<std::int64_t> values_;
  std::vector<std::int64_t> offsets_;
  std::vector<std::int64_t> lengths_;
  std::vector<std::int64_t> blob_counts_;
};

/// Turns events into a segment.
class SegmentBuilder {
 public:
  /// `offset` is the payload's position in its file.
  void add_event(std::string_view payload, std::int64_t offset) {
    try {
      read_event(payload, offset);
    } catch (const protozero::exception&) {
      skip();
    }
  }

  void skip() { ++skipped_; }

  std::string finish() {
    end_block();
    return writer_.finish(min_time_, max_time_, skipped_);
  }

 private:
  struct Tag {
    std::string name;
    bool is_valid = false;
    /// The chunk that was used last comes last.
    std::vector<OpenChunk> chunks;
    /// The tag that last followed this one. Writers repeat their order, so this saves most look-ups.
    Tag* next = nullptr;
    /// While the tag's last chunk holds floats, these are the bytes that precede the number in a
    /// `Summary.Value`.
    std::string scalar_prefix;
  };

  [[gnu::flatten]] void read_event(std::string_view payload, std::int64_t offset) {
    step_ = 0;
    time_ = 0;
    std::uint32_t kind = 0;
    std::string_view body;
    for (protozero::pbf_reader event = reader_of(payload); event.next();) {
      switch (event.tag_and_type()) {
        case fixed64_key(events::kEventTime):
          time_ = event.get_double();
          break;
        case varint_key(events::kEventStep):
          step_ = event.get_int64();
          break;
        case bytes_key(events::kEventSummary):
        case bytes_key(events::kEventGraph):
        case bytes_key(events::kEventSessionLog):
        case bytes_key(events::kEventRunMetadata):
          kind = event.tag();
          body = get_bytes(event);
          break;
        default:
          event.skip();
      }
    }
    if (!std::isfinite(time_)) return skip();
    min_time_ = std::min(min_time_, time_);
    max_time_ = std::max(max_time_, time_);

    using protozero::pbf_wire_type;
    protozero::pbf_reader message = reader_of(body);
    if (kind == events::kEventSummary) {
      while (message.next(events::kSummaryValue, pbf_wire_type::length_delimited)) {
        const std::string_view value = get_bytes(message);
        if (!try_add_simple_scalar(value))
          add(read_summary_value(value), offset + (value.begin() - payload.begin()), value.size());
      }
    } else if (kind == events::kEventGraph) {
      add({.tag = kGraphTag, .metadata = kGraph, .blob_count = 1}, offset, payload.size());
    } else if (kind == events::kEventRunMetadata &&
               message.next(events::kRunMetadataTag, pbf_wire_type::length_delimited)) {
      add({.tag = get_bytes(message), .metadata = kRunMetadata, .blob_count = 1}, offset, payload.size());
    } else if (kind == events::kEventSessionLog &&
               message.next(events::kSessionLogStatus, pbf_wire_type::varint) &&
               message.get_enum() == events::kSessionStarted) {
      end_block();
      writer_.begin_block({step_, time_});
    }
  }

  Tag& find_tag(std::string_view name) {
    Tag* tag = last_ == nullptr ? nullptr : last_->next;
    if (tag == nullptr || tag->name != name) {
      const auto known = by_name_.find(name);
      tag = known == by_name_.end() ? &tags_.emplace_back(Tag{std::string(name), is_utf8(name)})
                                    : known->second;
      if (known == by_name_.end()) by_name_.emplace(tag->name, tag);
      if (last_ != nullptr) last_->next = tag;
    }
    return *(last_ = tag);
  }

  /// Most records hold only the expected next tag and a float. This fast path spares them the general parser.
  bool try_add_simple_scalar(std::string_view value) {
    Tag* tag = last_ == nullptr ? nullptr : last_->next;
    float number = 0;
    if (tag == nullptr || tag->scalar_prefix.empty() ||
        value.size() != tag->scalar_prefix.size() + sizeof number || !value.starts_with(tag->scalar_prefix))
      return false;
    std::memcpy(&number, &value[tag->scalar_prefix.size()], sizeof number);
    tag->chunks.back().add_float(number, step_, time_);
    last_ = tag;
    return true;
  }

  [[gnu::noinline]] void add(const SummaryValue& value, std::int64_t offset, std::size_t length) {
    Tag& tag = find_tag(value.tag);
    if (!tag.is_valid) return skip();
    std::vector<OpenChunk>& chunks = tag.chunks;
    if (chunks.empty() || (!value.metadata.plugin.empty() && !chunks.back().is_for(value.metadata))) {
      const auto known =
          std::ranges::find_if(chunks, [&](const OpenChunk& chunk) { return chunk.is_for(value.metadata); });
      if (known == chunks.end()) {
        chunks.emplace_back(value.metadata);
      } else {
        std::rotate(known, known + 1, chunks.end());
      }
    }
    if (!chunks.back().add(value, step_, time_, offset, length)) skip();
    if (!chunks.back().has_floats()) {
      tag.scalar_prefix.clear();
    } else if (tag.scalar_prefix.empty()) {
      protozero::pbf_writer plain(tag.scalar_prefix);
      plain.add_string(events::kValueTag, tag.name);
      plain.add_float(events::kValueScalar, 0);
      tag.scalar_prefix.resize(tag.scalar_prefix.size() - sizeof(float));
    }
  }

  [[gnu::noinline]] void end_block() {
    for (const Tag& tag : tags_) {
      for (const OpenChunk& chunk : tag.chunks) chunk.write(tag.name, writer_);
    }
    by_name_ = {};
    tags_.clear();
    last_ = nullptr;
  }

  SegmentWriter writer_;
  std::deque<Tag> tags_;
  std::unordered_map<std::string_view, Tag*> by_name_;
  Tag* last_ = nullptr;
  // The step and time of the event that is being read.
  std::int64_t step_ = 0;
  double time_ = 0;

  double min_time_ = kNever;
  double max_time_ = -kNever;
  std::int64_t skipped_ = 0;
};

}  // namespace

std::string index_range(const Fd& file, const IndexRequest& request) {
  SegmentBuilder builder;
  std::string buffer;
  std::size_t needed = events::kFrameBytes;
  for (std::int64_t offset = request.begin; offset < request.end;) {
    const std::size_t length =
        std::min(std::max(needed, kReadBytes), static_cast<std::size_t>(request.end - offset));
    if (buffer.size() < length) buffer.resize(length);
    if (length < needed || pread(file.get(), buffer.data(), length, offset) != static_cast<ssize_t>(length))
      throw Error(Code::Internal, "the copy has no whole record at byte {}", offset);
    for (std::string_view rest(buffer.data(), length);; rest.remove_prefix(needed)) {
      needed = events::kFrameBytes;
      if (rest.size() >= needed)
        needed += std::min<std::uint64_t>(events::payload_length(rest), events::kMaxPayloadBytes);
      if (rest.size() < needed) break;
      if (request.has_corrupt_records != 0 && events::scan_records(rest.substr(0, needed)).damaged) {
        builder.skip();
      } else {
        builder.add_event(rest.substr(events::kHeaderBytes, needed - events::kFrameBytes),
                          offset + static_cast<std::int64_t>(events::kHeaderBytes));
      }
      offset += static_cast<std::int64_t>(needed);
    }
  }
  return builder.finish();
}

void run_indexer() {
  // One range's memory is kept for the next range, which saves most page faults.
  mallopt(M_TRIM_THRESHOLD, 64 * kMiB);  // NOLINT(concurrency-mt-unsafe): there is one thread
  mallopt(M_MMAP_THRESHOLD, 16 * kMiB);  // NOLINT(concurrency-mt-unsafe): there is one thread
  const ChildChannel agent = channel_to_agent();
  drop_privileges(Rights::Compute);
  while (const std::optional<ChildChannel::Message> message = agent.receive()) {
    IndexRequest request;
    message->bytes.copy(reinterpret_cast<char*>(&request), sizeof request);
    agent.send(index_range(message->attached, request));
  }
  _exit(0);
}

}  // namespace tbhub::agent::data
