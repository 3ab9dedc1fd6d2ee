#include "common/events/summaries.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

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
