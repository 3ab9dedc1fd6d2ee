#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "common/base/json.hpp"

/// The few kinds of event that tbhub writes or looks into.
namespace tbhub::events {

using Hyperparameter = std::variant<double, std::string, bool>;
using Hyperparameters = std::map<std::string, Hyperparameter, std::less<>>;

/// Tables of hyperparameters are flat, so nested maps become dotted names. A list or a null becomes its text.
Hyperparameters hyperparameters_of(const Json& object);
/// Reads the plugin's content in a session's start record. Returns those before any malformed part.
Hyperparameters read_hyperparameters(std::string_view content);
constexpr std::string_view kSessionStartTag = "_hparams_/session_start_info";

/// Each of these functions appends one record. Times are seconds since 1970. A scalar keeps all its bits.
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
