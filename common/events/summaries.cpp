#include "common/events/summaries.hpp"

#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <cmath>

#include "common/base/overloaded.hpp"
#include "common/events/fields.hpp"
#include "common/events/records.hpp"

namespace tbhub::events {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

// Field numbers in the messages of the HParams plugin.
constexpr std::uint32_t kContentSessionStart = 3;
constexpr std::uint32_t kSessionParameter = 1;
constexpr std::uint32_t kSessionStartTime = 5;
constexpr std::uint32_t kEntryKey = 1;
constexpr std::uint32_t kEntryValue = 2;
constexpr std::uint32_t kNumber = 2;
constexpr std::uint32_t kText = 3;
constexpr std::uint32_t kTruth = 4;
/// TensorFlow's number for the type of a tensor of doubles.
constexpr std::int32_t kDoubleType = 2;

/// Each name repeats those of the maps around it, so without these limits a small text could take gigabytes.
constexpr std::size_t kMaxFlatNameBytes = 500;
constexpr std::size_t kMaxFlattened = 10000;

/// An integer that a double cannot hold, such as a long seed, stays exact as text.
bool fits_double(const Json& number) {
  return number.is_number_float() || std::abs(number.get<double>()) < 0x1p53;
}

void flatten_into(Hyperparameters& flat, const Json& object, const std::string& prefix) {
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    if (flat.size() == kMaxFlattened || prefix.size() + entry.key().size() > kMaxFlatNameBytes) continue;
    const std::string name = prefix + entry.key();
    if (entry->is_object()) {
      flatten_into(flat, *entry, name + ".");
    } else if (entry->is_number() && fits_double(*entry)) {
      flat[name] = entry->get<double>();
    } else if (entry->is_boolean()) {
      flat[name] = entry->get<bool>();
    } else {
      flat[name] = entry->is_string() ? entry->get<std::string>() : dump_json(*entry);
    }
  }
}

std::optional<Hyperparameter> read_typed(pbf_reader typed) {
  for (; typed.next(); typed.skip()) {
    switch (typed.tag_and_type()) {
      case protozero::tag_and_type(kNumber, pbf_wire_type::fixed64):
        return typed.get_double();
      case protozero::tag_and_type(kText, pbf_wire_type::length_delimited):
        return typed.get_string();
      case protozero::tag_and_type(kTruth, pbf_wire_type::varint):
        return typed.get_uint64() != 0;
      default:
        break;
    }
  }
  return std::nullopt;
}

void read_session(pbf_reader session, Hyperparameters& values) {
  while (session.next(kSessionParameter, pbf_wire_type::length_delimited)) {
    pbf_reader key = session.get_message();
    pbf_reader value = key;
    if (!key.next(kEntryKey, pbf_wire_type::length_delimited) ||
        !value.next(kEntryValue, pbf_wire_type::length_delimited))
      continue;
    if (std::optional<Hyperparameter> typed = read_typed(value.get_message()))
      values[key.get_string()] = std::move(*typed);
  }
}

template <class Fill>
void append_summary(std::string& file, std::string_view tag, std::int64_t step, double time,
                    const Fill& fill) {
  thread_local std::string payload;
  payload.clear();
  {
    pbf_writer event(payload);
    event.add_double(kEventTime, time);
    event.add_int64(kEventStep, step);
    pbf_writer summary(event, kEventSummary);
    pbf_writer value(summary, kSummaryValue);
    value.add_string(kValueTag, tag.data(), tag.size());
    fill(value);
  }
  append_record(file, payload);
}

std::optional<StepTime> moment_of(std::string_view payload) {
  StepTime moment;
  bool is_summary = false;
  try {
    for (pbf_reader event(payload.data(), payload.size()); event.next();) {
      if (event.tag() == kEventStep && event.wire_type() == pbf_wire_type::varint) {
        moment.step = event.get_int64();
      } else if (event.tag() == kEventTime && event.wire_type() == pbf_wire_type::fixed64) {
        moment.time = event.get_double();
      } else {
        is_summary = is_summary || event.tag() == kEventSummary;
        event.skip();
      }
    }
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return is_summary ? std::optional(moment) : std::nullopt;
}

}  // namespace

std::optional<StepTime> latest_step(std::string_view tail) {
  while (tail.size() > kHeaderBytes && scan_records(tail, Check::Lengths).whole_bytes == 0)
    tail.remove_prefix(1);
  std::optional<StepTime> latest;
  for (tail = tail.substr(0, scan_records(tail).whole_bytes); !tail.empty();) {
    const std::size_t length = payload_length(tail);
    const std::optional<StepTime> moment = moment_of(tail.substr(kHeaderBytes, length));
    if (moment && (!latest || moment->step > latest->step)) latest = moment;
    tail.remove_prefix(kFrameBytes + length);
  }
  return latest;
}

Hyperparameters hyperparameters_of(const Json& object) {
  Hyperparameters flat;
  flatten_into(flat, object, "");
  return flat;
}

Hyperparameters read_hyperparameters(std::string_view content) {
  Hyperparameters values;
  try {
    pbf_reader data(std::to_address(content.begin()), content.size());
    if (data.next(kContentSessionStart, pbf_wire_type::length_delimited))
      read_session(data.get_message(), values);
  } catch (const protozero::exception&) {
    return values;
  }
  return values;
}

void append_scalar(std::string& file, std::string_view tag, std::int64_t step, double time, double value) {
  append_summary(file, tag, step, time, [value](pbf_writer& out) {
    // The record for a float is shorter, and quicker to index.
    if (const auto narrow = static_cast<float>(value); narrow == value || std::isnan(value))
      return out.add_float(kValueScalar, narrow);
    {
      pbf_writer tensor(out, kValueTensor);
      tensor.add_enum(kTensorType, kDoubleType);
      tensor.add_double(kTensorDoubles, value);
    }
    pbf_writer metadata(out, kValueMetadata);
    pbf_writer(metadata, kMetadataPlugin).add_string(kPluginName, "scalars");
  });
}

void append_hyperparameters(std::string& file, const Hyperparameters& values, double time) {
  append_summary(file, kSessionStartTag, 0, time, [&](pbf_writer& out) {
    pbf_writer metadata(out, kValueMetadata);
    pbf_writer plugin(metadata, kMetadataPlugin);
    plugin.add_string(kPluginName, "hparams");
    pbf_writer content(plugin, kPluginContent);
    pbf_writer session(content, kContentSessionStart);
    session.add_double(kSessionStartTime, time);
    for (const auto& [name, value] : values) {
      pbf_writer entry(session, kSessionParameter);
      entry.add_string(kEntryKey, name);
      pbf_writer typed(entry, kEntryValue);
      std::visit(Overloaded{[&](double number) { typed.add_double(kNumber, number); },
                            [&](const std::string& text) { typed.add_string(kText, text); },
                            [&](bool truth) { typed.add_bool(kTruth, truth); }},
                 value);
    }
  });
}

void append_restart(std::string& file, std::int64_t step, double time) {
  std::string payload;
  {
    pbf_writer event(payload);
    event.add_double(kEventTime, time);
    event.add_int64(kEventStep, step);
    pbf_writer(event, kEventSessionLog).add_enum(kSessionLogStatus, kSessionStarted);
  }
  append_record(file, payload);
}

}  // namespace tbhub::events
