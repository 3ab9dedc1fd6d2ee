#include "common/events/summaries.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <vector>

#include "common/base/overloaded.hpp"
#include "common/events/records.hpp"

namespace tbhub::events {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

// Field numbers in TensorBoard's messages.
constexpr std::uint32_t kEventTime = 1;
constexpr std::uint32_t kEventStep = 2;
constexpr std::uint32_t kEventSummary = 5;
constexpr std::uint32_t kSummaryValue = 1;
constexpr std::uint32_t kValueTag = 1;
constexpr std::uint32_t kValueScalar = 2;
constexpr std::uint32_t kValueMetadata = 9;
constexpr std::uint32_t kMetadataPlugin = 1;
constexpr std::uint32_t kPluginName = 1;
constexpr std::uint32_t kPluginContent = 2;
constexpr std::uint32_t kContentSessionStart = 3;
constexpr std::uint32_t kSessionParameter = 1;
constexpr std::uint32_t kSessionStartTime = 5;
constexpr std::uint32_t kEntryKey = 1;
constexpr std::uint32_t kEntryValue = 2;
constexpr std::uint32_t kNumber = 2;
constexpr std::uint32_t kText = 3;
constexpr std::uint32_t kTruth = 4;
/// The key of a length-delimited field 15, which `Summary` does not have and readers skip.
constexpr char kUnknownFieldKey = 0x7a;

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

/// Where the keys of the hidden values lie in an event.
std::vector<std::size_t> hidden_in(std::string_view payload, const HidesPoint& hides) {
  std::int64_t step = 0;
  pbf_reader summary;
  for (pbf_reader event(payload.data(), payload.size()); event.next();) {
    if (event.tag() == kEventStep && event.wire_type() == pbf_wire_type::varint) {
      step = event.get_int64();
    } else if (event.tag() == kEventSummary && event.wire_type() == pbf_wire_type::length_delimited) {
      summary = event.get_message();
    } else {
      event.skip();
    }
  }
  std::vector<std::size_t> keys;
  for (const char* key = summary.data().data(); summary.next(); key = summary.data().data()) {
    if (summary.tag() != kSummaryValue || summary.wire_type() != pbf_wire_type::length_delimited) break;
    pbf_reader value = summary.get_message();
    if (!value.next(kValueTag, pbf_wire_type::length_delimited)) continue;
    const protozero::data_view tag = value.get_view();
    if (hides({tag.data(), tag.size()}, step)) keys.push_back(static_cast<std::size_t>(key - payload.data()));
  }
  return keys;
}

std::optional<Moment> moment_of(std::string_view payload) {
  Moment moment;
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

std::optional<Moment> latest_step(std::string_view tail) {
  while (tail.size() > kHeaderBytes && scan_records(tail, Check::Lengths).whole_bytes == 0)
    tail.remove_prefix(1);
  std::string records(tail.substr(0, scan_records(tail).whole_bytes));
  std::optional<Moment> latest;
  edit_records(records, [&latest](std::string_view payload) {
    if (const std::optional<Moment> moment = moment_of(payload);
        moment && (!latest || moment->step > latest->step))
      latest = moment;
    return std::string();
  });
  return latest;
}

void append_scalar(std::string& file, std::string_view tag, std::int64_t step, double time, double value) {
  append_summary(file, tag, step, time,
                 [value](pbf_writer& out) { out.add_float(kValueScalar, static_cast<float>(value)); });
}

void append_hyperparameters(std::string& file, const Hyperparameters& values, double time) {
  append_summary(file, "_hparams_/session_start_info", 0, time, [&](pbf_writer& out) {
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

void hide_points(std::string& records, const HidesPoint& hides) {
  edit_records(records, [&hides](std::string_view payload) -> std::string {
    try {
      const std::vector<std::size_t> keys = hidden_in(payload, hides);
      std::string edited(keys.empty() ? std::string_view() : payload);
      for (const std::size_t key : keys) edited[key] = kUnknownFieldKey;
      return edited;
    } catch (const protozero::exception&) {
      return {};  // no event; TensorBoard will say so
    }
  });
}

}  // namespace tbhub::events
