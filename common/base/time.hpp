#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tbhub {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;
using namespace std::chrono_literals;

/// The wall clock as it stood when the program started, advanced by the monotonic clock. Setting the
/// system's time therefore cannot make a board look idle.
Time now();

/// The system's clock as it is set at this moment.
inline Time system_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

inline std::int64_t to_micros(Time time) { return time.time_since_epoch().count(); }
inline Time from_micros(std::int64_t micros) { return Time(Duration(micros)); }

/// Writes RFC 3339, in UTC.
std::string format_time(Time time);
std::optional<Time> parse_time(std::string_view text);

/// Reads `90`, `1.5m` or `1h 5m`. A bare number is seconds. The most is ten years.
std::optional<Duration> parse_duration(std::string_view text);
/// Writes `1h5m`, in the form that `parse_duration` reads.
std::string format_duration(Duration duration);

}  // namespace tbhub
