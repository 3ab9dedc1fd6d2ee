#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

/// The few kinds of event that tbhub writes or looks into.
namespace tbhub::events {

using Hyperparameters = std::map<std::string, std::variant<double, std::string, bool>>;

/// Both append one record. Times are seconds since 1970.
void append_scalar(std::string& file, std::string_view tag, std::int64_t step, double time, double value);
void append_hyperparameters(std::string& file, const Hyperparameters& values, double time);

struct Moment {
  std::int64_t step = 0;
  double time = 0;
};
/// When the highest step in the end of an event file was first written. `tail` may begin within a record.
std::optional<Moment> latest_step(std::string_view tail);

using HidesPoint = std::function<bool(std::string_view tag, std::int64_t step)>;
/// Makes TensorBoard pass over the chosen summary values in these whole records. Every record keeps
/// its length, so a copy's offsets remain those of its source.
void hide_points(std::string& records, const HidesPoint& hides);

}  // namespace tbhub::events
