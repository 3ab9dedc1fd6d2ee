#include "master/compat/determined/metric_reports.hpp"

#include <nlohmann/json.hpp>

#include <limits>

#include "common/base/error.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxMetricNameBytes = 500;
constexpr std::int64_t kMaxStep = std::int64_t{1} << 53;

const Json& typed_field(const Json& object, const char* name, Json::value_t type, std::string_view kind) {
  static const Json absent;
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return absent;
  if (found->type() != type) throw Error(Code::InvalidArgument, "{}: expected {}", name, kind);
  return *found;
}

const Json& map_field(const Json& object, const char* name) {
  return typed_field(object, name, Json::value_t::object, "a map");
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

}  // namespace

MetricReport read_report(const Json& body, Time received_at) {
  const Json& named_group = typed_field(body, "group", Json::value_t::string, "a name such as training");
  const std::string group =
      named_group.is_null() ? std::string(kTrainingGroup) : named_group.get<std::string>();
  const Json& outer = map_field(body, "metrics");
  const Json& metrics = map_field(outer, "metrics");
  if (metrics.is_null()) {
    throw Error(
        Code::InvalidArgument,
        R"(expected {{"metrics": {{"stepsCompleted": 1, "metrics": {{"avgMetrics": {{"loss": 0.5}}}}}}}})");
  }
  const Json& stamp = typed_field(outer, "reportTime", Json::value_t::string, "a time");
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
  const Json& batches = typed_field(metrics, "batchMetrics", Json::value_t::array, "a list of maps");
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

}  // namespace tbhub::master
