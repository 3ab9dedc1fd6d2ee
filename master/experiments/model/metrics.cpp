#include "master/experiments/model/metrics.hpp"

#include <nlohmann/json.hpp>

#include <bit>
#include <cmath>
#include <limits>

#include "common/base/text.hpp"

namespace tbhub::master {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The SDK asks only whether a name begins with "val", which would give `value_loss` the training metric's
/// tag.
bool says_validation(std::string_view name) {
  const std::string_view word = name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
  return word == "val" || word == "valid" || word == "validation";
}

bool same_point(const Point& a, const Point& b) {
  return a.step == b.step && std::bit_cast<std::uint64_t>(a.value) == std::bit_cast<std::uint64_t>(b.value);
}

}  // namespace

Json number_json(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "NaN";
  return value > 0 ? "Infinity" : "-Infinity";
}

std::optional<double> json_number(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (value == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (value == "Infinity") return kInfinity;
  if (value == "-Infinity") return -kInfinity;
  return std::nullopt;
}

Strings names_in_order_of_claim(const MetricReport& report) {
  Strings names;
  for (const auto& [name, points] : report.points) names.push_back(name);
  std::ranges::stable_partition(names, says_validation);
  return names;
}

std::string tag_for(const std::string& group, const std::string& name, const AllSeries& all) {
  std::string prefix = group == kTrainingGroup ? "" : group + "_";
  if (group == "validation") prefix = says_validation(name) ? "" : "val_";
  const std::string plain_tag = printable(fmt::format("{}{}{}", kMetricPrefix, prefix, name));
  std::string tag = plain_tag;
  for (int tries = 1;; ++tries) {
    const auto known = all.find(tag);
    if (known == all.end()) return tag;
    const Series& series = known->second;
    if ((series.group.empty() && series.name.empty()) ||
        (series.group == printable(group) && series.name == printable(name)))
      return tag;
    tag = fmt::format("{} ({}{})", plain_tag, printable(group), tries == 1 ? "" : fmt::format(" {}", tries));
  }
}

void note_non_finite(Series& series, const Points& points, std::int64_t first_step, std::int64_t last_step) {
  if (series.non_finite_step >= first_step && series.non_finite_step <= last_step)
    series.non_finite_value = 0;
  const auto found =
      std::ranges::find_if(points, [](const Point& point) { return !std::isfinite(point.value); });
  if (found != points.end() &&
      (std::isfinite(series.non_finite_value) || found->step < series.non_finite_step))
    std::tie(series.non_finite_step, series.non_finite_value) = std::pair(found->step, found->value);
}

std::optional<Points> merge_points(const Points& stored, const Points& reported, bool resumed) {
  const auto kept_end =
      resumed ? std::ranges::lower_bound(stored, reported.front().step, {}, &Point::step) : stored.end();
  Points merged;
  std::ranges::set_union(reported, std::ranges::subrange(stored.begin(), kept_end),
                         std::back_inserter(merged), {}, &Point::step, &Point::step);
  if (std::ranges::equal(merged, stored, same_point)) return std::nullopt;
  return merged;
}

}  // namespace tbhub::master
