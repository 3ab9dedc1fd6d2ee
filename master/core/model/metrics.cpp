#include "master/core/model/metrics.hpp"

#include <nlohmann/json.hpp>

#include <bit>
#include <cmath>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxMetricNameBytes = 500;
constexpr std::int64_t kMaxStep = std::int64_t{1} << 53;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

const Json& field(const Json& object, const char* name, Json::value_t type, std::string_view kind) {
  static const Json absent;
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return absent;
  if (found->type() != type) throw Error(Code::InvalidArgument, "{}: expected {}", name, kind);
  return *found;
}

const Json& map_field(const Json& object, const char* name) {
  return field(object, name, Json::value_t::object, "a map");
}

std::optional<std::int64_t> count_field(const Json& object, const char* name, std::int64_t most) {
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return std::nullopt;
  const std::optional<std::int64_t> count =
      parse_integer(found->is_string() ? found->get<std::string>() : dump_json(*found));
  if (!count || *count < 0 || *count > most) {
    throw Error(Code::InvalidArgument, "{}: expected a whole number from 0 to {}", name, most);
  }
  return count;
}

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
  const std::string usual = printable(fmt::format("{}{}{}", kMetricPrefix, prefix, name));
  std::string tag = usual;
  for (int tries = 1;; ++tries) {
    const auto known = all.find(tag);
    if (known == all.end()) return tag;
    const Series& series = known->second;
    if ((series.group.empty() && series.name.empty()) ||
        (series.group == printable(group) && series.name == printable(name)))
      return tag;
    tag = fmt::format("{} ({}{})", usual, printable(group), tries == 1 ? "" : fmt::format(" {}", tries));
  }
}

MetricReport read_report(const Json& body, Time received_at) {
  const Json& named_group = field(body, "group", Json::value_t::string, "a name such as training");
  const std::string group =
      named_group.is_null() ? std::string(kTrainingGroup) : named_group.get<std::string>();
  const Json& outer = map_field(body, "metrics");
  const Json& metrics = map_field(outer, "metrics");
  if (metrics.is_null()) {
    throw Error(
        Code::InvalidArgument,
        R"(expected {{"metrics": {{"stepsCompleted": 1, "metrics": {{"avgMetrics": {{"loss": 0.5}}}}}}}})");
  }
  const Json& stamp = field(outer, "reportTime", Json::value_t::string, "a time");
  const std::optional<std::int64_t> steps = count_field(outer, "stepsCompleted", kMaxStep);
  MetricReport report{.run_id = static_cast<int>(
                          count_field(outer, "trialRunId", std::numeric_limits<int>::max()).value_or(0)),
                      .steps_completed = steps.value_or(0),
                      .group = group};
  if (!steps) {
    // The SDK's system profiler reports by time alone, which no chart by step can show.
    if (!stamp.is_null()) return report;
    throw Error(Code::InvalidArgument, "stepsCompleted: a value is required");
  }
  const Time time =
      stamp.is_null() ? received_at : parse_time(stamp.get<std::string>()).value_or(received_at);

  std::map<std::string, Points>& by_name = report.points;
  const auto add = [&](const std::string& name, const Json& value, std::int64_t step) {
    const std::optional<double> number = json_number(value);
    if (!number) return;
    if (name.size() + group.size() > kMaxMetricNameBytes) {
      throw Error(Code::InvalidArgument, "the metric {} has a name of over {} bytes", quote(name),
                  kMaxMetricNameBytes);
    }
    by_name[name].push_back({step, *number, to_micros(time), 0});
  };
  const Json& batches = field(metrics, "batchMetrics", Json::value_t::array, "a list of maps");
  std::int64_t step = *steps - std::ssize(batches);
  // A validation at the first batch's step has measured the checkpoint itself, and so stays.
  report.resume = {batches.empty() ? step : step + 1, to_micros(time)};
  for (const Json& batch : batches) {
    if (!batch.is_object()) throw Error(Code::InvalidArgument, "batchMetrics: expected a list of maps");
    for (auto entry = batch.begin(); entry != batch.end(); ++entry) add(entry.key(), *entry, step);
    ++step;
  }
  const Json& averages = map_field(metrics, "avgMetrics");
  for (auto entry = averages.begin(); entry != averages.end(); ++entry) {
    if (!by_name.contains(entry.key())) add(entry.key(), *entry, *steps);
  }
  return report;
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
