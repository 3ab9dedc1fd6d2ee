#pragma once

#include <protozero/pbf_writer.hpp>

#include <deque>

#include "agent/index/indexer.hpp"
#include "agent/index/query/folder_runs.hpp"
#include "common/events/fields.hpp"
#include "common/events/records.hpp"
#include "common/events/summaries.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::agent::data {

/// Returns records of one point a second from `time` on. Each value is `base` plus its step.
inline std::string curve(std::int64_t first, std::int64_t end, double time, double base = 0,
                         std::string_view tag = "loss") {
  std::string records;
  for (std::int64_t step = first; step < end; ++step)
    events::append_scalar(records, tag, step, time + static_cast<double>(step - first),
                          base + static_cast<double>(step));
  return records;
}

inline std::string restart_at(std::int64_t step, double time) {
  std::string record;
  events::append_restart(record, step, time);
  return record;
}

inline std::string message_field(std::uint32_t number, const std::string& bytes) {
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, bytes);
  return field;
}

/// Returns a record with one tensor of TensorFlow's type `type`. The record has metadata if a plugin is
/// named.
inline std::string tensor_record(const std::string& tag, std::int64_t step, const std::string& plugin,
                                 int type, const std::string& fields) {
  using namespace events;
  std::string tensor;
  protozero::pbf_writer(tensor).add_enum(kTensorType, type);
  std::string value = message_field(kValueTag, tag) + message_field(kValueTensor, tensor + fields);
  if (!plugin.empty())
    value +=
        message_field(kValueMetadata, message_field(kMetadataPlugin, message_field(kPluginName, plugin)));
  std::string event;
  protozero::pbf_writer(event).add_int64(kEventStep, step);
  std::string record;
  append_record(record, event + message_field(kEventSummary, message_field(kSummaryValue, value)));
  return record;
}

template <class Number>
std::string content_field(Number number) {
  return message_field(events::kTensorContent, {reinterpret_cast<const char*>(&number), sizeof number});
}

using Values = std::vector<double>;

inline Values values_from(double first, double end) {
  Values values;
  while (first < end) values.push_back(first++);
  return values;
}

inline Values operator+(Values a, const Values& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

inline Values values_in(const Slices& slices) {
  Values values;
  for (const Slice& slice : slices) {
    for (std::size_t i = slice.begin; i < slice.end; ++i) values.push_back(slice.chunk->value(i));
  }
  return values;
}

/// Indexes files and makes the runs of their folder. A file named `reported` holds reported metrics.
class Written {
 public:
  using Files = std::map<std::string, std::string>;

  Written(const Files& contents, std::size_t records_per_segment) {
    std::vector<EventFile> files;
    for (const auto& [name, bytes] : contents) {
      EventFile& file = files.emplace_back(EventFile{name, name == "reported"});
      const Fd copy = memory_file(bytes);
      for (std::size_t begin = 0, end = 0; begin < bytes.size(); begin = end) {
        for (std::size_t count = 0; count < records_per_segment && end < bytes.size(); ++count)
          end += events::kFrameBytes + events::payload_length(std::string_view(bytes).substr(end));
        segments_.push_back(
            index_range(copy, {static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end), 1}));
        file.segments.push_back(read_segment(segments_.back()));
      }
    }
    folder_.emplace(std::move(files));
  }

  [[nodiscard]] const FolderRuns& folder() const { return *folder_; }

  /// Returns the values, keyed by the run's suffix and the tag.
  [[nodiscard]] std::map<std::string, Values> scalars() const {
    std::map<std::string, Values> found;
    for (const Run& run : folder_->runs()) {
      for (const Series& series : run.series) {
        if (series.metadata->data_class == DataClass::Scalar)
          found[run.suffix + ":" + std::string(series.tag)] = values_in(series.slices);
      }
    }
    return found;
  }

 private:
  std::deque<std::string> segments_;
  std::optional<FolderRuns> folder_;
};

}  // namespace tbhub::agent::data
