#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/json.hpp"
#include "common/base/time.hpp"
#include "common/protocol/feed.hpp"

/// Reported metrics, as the series that TensorBoard shows.
namespace tbhub::master {

using protocol::kMetricPrefix;
constexpr std::size_t kMaxSeriesPerTrial = 1000;

/// A point is stored as its bytes in memory.
struct Point {
  std::int64_t step;
  double value;
  std::int64_t time_us;
  /// The trial's revision that added the point.
  std::int64_t revision;
};
/// Points are in order of step, with no step twice.
using Points = std::vector<Point>;

/// The summary of a stored series.
struct Series {
  /// The trial's latest run that reported the series.
  int run_id = 0;
  std::int64_t first_step = 0;
  std::int64_t last_step = 0;
  double last_value = 0;
  /// The last chunk, which takes more points while it is small.
  std::int64_t chunk_step = 0;
  std::size_t chunk_size = 0;
  /// The metric that has this tag. Both are empty if the last report was older than these fields.
  std::string group;
  std::string name;
  /// The first point that is NaN or infinite. The value is finite if none is known.
  std::int64_t non_finite_step = 0;
  double non_finite_value = 0;
};
TBHUB_FIELDS(Series, run_id, first_step, last_step, last_value, chunk_step, chunk_size, group, name,
             non_finite_step, non_finite_value)
/// By tag.
using AllSeries = std::map<std::string, Series>;

/// A run of a trial went back to a step that an earlier run had passed.
struct Resume {
  std::int64_t step = 0;
  std::int64_t time_us = 0;
};

struct MetricReport {
  int run_id = 0;
  std::int64_t steps_completed = 0;
  std::string group;
  /// By name.
  std::map<std::string, Points> points;
  /// If this is a new run's first training report, what earlier runs reported from this step on is dropped.
  Resume resume;
};

constexpr std::string_view kTrainingGroup = "training";

/// Puts first the names whose tag needs no prefix, so that `val_loss` keeps its tag beside `loss`.
Strings names_in_order_of_claim(const MetricReport& report);

/// Returns the tag of a group's metric in a trial that has these series. No two metrics get the same tag.
std::string tag_for(const std::string& group, const std::string& name, const AllSeries& all);

/// Returns the replacement for `stored`, which holds the points from about where `reported` begins. A later
/// report wins a step, and a resumed run also drops all that its predecessor reached beyond. Returns nothing
/// if the report only repeats what is stored.
std::optional<Points> merge_points(const Points& stored, const Points& reported, bool resumed);

/// Updates the series' first point that is not finite, when these points replace all from one step to
/// another.
void note_non_finite(Series& series, const Points& points, std::int64_t first_step, std::int64_t last_step);

/// A number as JSON can hold it: NaN and the infinities become Determined's strings.
Json number_json(double value);
std::optional<double> json_number(const Json& value);

}  // namespace tbhub::master
