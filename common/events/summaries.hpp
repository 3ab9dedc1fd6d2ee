#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

/// The few kinds of event that tbhub writes or looks into.
namespace tbhub::events {

using Hyperparameters = std::map<std::string, std::variant<double, std::string, bool>>;

/// Each of these functions appends one record. Times are seconds since 1970.
void append_scalar(std::string& file, std::string_view tag, std::int64_t step, double time, double value);
void append_hyperparameters(std::string& file, const Hyperparameters& values, double time);
/// Appends the event that says that a run went back to this step.
void append_restart(std::string& file, std::int64_t step, double time);

struct StepTime {
  std::int64_t step = 0;
  double time = 0;
};
/// Returns the highest step in the end of an event file, and when it was first written. `tail` may begin
/// within a record.
std::optional<StepTime> latest_step(std::string_view tail);

}  // namespace tbhub::events
