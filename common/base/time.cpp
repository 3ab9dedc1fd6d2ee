#include "common/base/time.hpp"

#include <date/date.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <sstream>

#include "common/base/text.hpp"

namespace tbhub {
namespace {

constexpr double kMaxSeconds = 10 * 365 * 86400.0;

std::optional<double> unit_seconds(std::string_view unit) {
  struct Unit {
    std::string_view names;
    double seconds;
  };
  constexpr std::array kUnits{Unit{"ms", 0.001}, Unit{"s sec secs second seconds", 1},
                              Unit{"m min mins minute minutes", 60}, Unit{"h hr hrs hour hours", 3600},
                              Unit{"d day days", 86400}};
  for (const Unit& candidate : kUnits) {
    if (contains(split(candidate.names, ' '), unit)) return candidate.seconds;
  }
  return std::nullopt;
}

}  // namespace

Time now() {
  using std::chrono::duration_cast;
  static const auto offset = std::chrono::system_clock::now().time_since_epoch() -
                             std::chrono::steady_clock::now().time_since_epoch();
  return Time(duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch() + offset));
}

std::string format_time(Time time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, (time - whole).count());
}

std::optional<Time> parse_time(std::string_view text) {
  // The library has no one format for all three ways to write the zone: `Z`, `+01:00` and `+0100`.
  const bool has_colon = text.size() > 3 && text[text.size() - 3] == ':';
  const char* format = text.ends_with('Z') ? "%FT%TZ" : has_colon ? "%FT%T%Ez" : "%FT%T%z";
  // Making a stream takes as long as parsing a time, and a store's listing has a time for each object.
  thread_local std::istringstream stream;
  stream.clear();
  stream.str(std::string(text));
  // The date and the time of day stay apart, because 64 bits of nanoseconds span only 584 years.
  date::fields<std::chrono::nanoseconds> fields;
  std::chrono::minutes offset{};
  date::from_stream(stream, format, fields, static_cast<std::string*>(nullptr), &offset);
  if (stream.fail() || stream.peek() != EOF || !fields.ymd.ok() || !fields.tod.in_conventional_range())
    return std::nullopt;
  return date::sys_days(fields.ymd) + std::chrono::floor<Duration>(fields.tod.to_duration()) - offset;
}

std::optional<Duration> parse_duration(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  double seconds = 0;
  bool first = true;
  while (first || !rest.empty()) {
    const std::optional<Quantity> part = take_quantity(rest);
    if (!part) return std::nullopt;
    const std::optional<double> unit =
        first && part->unit.empty() && rest.empty() ? 1 : unit_seconds(part->unit);
    if (!unit) return std::nullopt;
    seconds += part->number * *unit;
    first = false;
  }
  if (seconds > kMaxSeconds) return std::nullopt;
  return Duration(std::llround(seconds * 1e6));
}

std::string format_duration(Duration duration) {
  const std::chrono::hh_mm_ss parts(std::chrono::duration_cast<std::chrono::milliseconds>(duration));
  std::string text;
  if (duration > 24h && duration % 24h == 0s) return fmt::format("{}d", duration / 24h);
  if (parts.hours().count() > 0) text += fmt::format("{}h", parts.hours().count());
  if (parts.minutes().count() > 0) text += fmt::format("{}m", parts.minutes().count());
  const auto millis = (parts.seconds() + parts.subseconds()).count();
  if (millis > 0 || text.empty()) text += fmt::format("{}s", static_cast<double>(millis) / 1000);
  return text;
}

}  // namespace tbhub
