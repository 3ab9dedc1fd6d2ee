#include "master/compat/determined/metric_reports.hpp"

#include <nlohmann/json.hpp>

#include "common/protocol/feed.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::master {
namespace {

using Values = std::vector<std::pair<std::int64_t, double>>;

Values values_of(const Points& points) {
  Values values;
  for (const Point& point : points) values.emplace_back(point.step, point.value);
  return values;
}

std::optional<Values> merged(const Values& stored, const Values& reported, bool resumed) {
  const auto points_of = [](const Values& values) {
    Points points;
    for (const auto& [step, value] : values) points.push_back({step, value});
    return points;
  };
  const std::optional<Points> result = merge_points(points_of(stored), points_of(reported), resumed);
  return result ? std::optional(values_of(*result)) : std::nullopt;
}

MetricReport report_of(const std::string& group, const std::string& metrics) {
  return read_report(parse_json(R"({"group": ")" + group +
                                R"(", "metrics": {"stepsCompleted": 10, "metrics": )" + metrics + "}}"),
                     {});
}

}  // namespace

TEST_CASE("points are numbered as Determined's SDK writes them") {
  const MetricReport training = report_of(
      "training",
      R"({"avgMetrics": {"loss": 9, "lr": "-Infinity", "note": "text"}, "batchMetrics": [{"loss": 1}, {}, {"loss": 3}]})");
  CHECK(training.points.size() == 2);
  CHECK(values_of(training.points.at("loss")) == Values{{7, 1}, {9, 3}});
  CHECK(values_of(training.points.at("lr")) == Values{{10, -std::numeric_limits<double>::infinity()}});
  CHECK(training.resume.step == 8);
  CHECK(report_of("training", R"({"avgMetrics": {"loss": 1}})").resume.step == 10);
  CHECK(names_in_order_of_claim(report_of("validation", R"({"avgMetrics": {"loss": 1, "val_loss": 2}})")) ==
        Strings{"val_loss", "loss"});
  CHECK_THROWS_WITH(report_of("training", R"({"batchMetrics": [1]})"), says("a list of maps"));
  CHECK_THROWS_WITH(read_report(parse_json("[]"), {}), says("expected {"));
}

TEST_CASE("metrics get the SDK's tags, unless two would then share one") {
  AllSeries all;
  const auto tag_is = [&all](const std::string& group, const std::string& name, const std::string& wanted,
                             const std::string& sdk_tag) {
    const std::string tag = tag_for(group, name, all);
    CHECK(tag == "Determined/" + wanted);
    CHECK(protocol::may_be_written_as(tag, "Determined/" + sdk_tag));
    all[tag] = {.group = group, .name = name};
    CHECK(tag_for(group, name, all) == tag);
  };
  tag_is("training", "value_loss", "value_loss", "value_loss");
  tag_is("validation", "value_loss", "val_value_loss", "value_loss");
  tag_is("validation", "val_loss", "val_loss", "val_loss");
  tag_is("validation", "validation_error", "validation_error", "validation_error");
  tag_is("validation", "val/acc", "val/acc", "val/acc");
  tag_is("validation", "loss", "val_loss (validation)", "val_loss");
  tag_is("training", "val_loss", "val_loss (training)", "val_loss");
  tag_is("test", "acc", "test_acc", "test_acc");
  tag_is("training", "test_acc (training)", "test_acc (training)", "test_acc (training)");
  tag_is("training", "test_acc", "test_acc (training 2)", "test_acc");
  CHECK_FALSE(protocol::may_be_written_as("Determined/val_loss", "Determined/loss"));
}

TEST_CASE("a retry changes nothing, a late report fits in, and a resumed run replaces what lay ahead") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const Values stored{{1, 1}, {3, 3}, {5, 5}};
  CHECK_FALSE(merged({{1, 1}, {3, nan}}, {{3, nan}}, false));
  CHECK(merged(stored, {{2, 2}, {3, 9}}, false) == Values{{1, 1}, {2, 2}, {3, 9}, {5, 5}});
  CHECK(merged(stored, {{3, 3}}, true) == Values{{1, 1}, {3, 3}});
}

TEST_CASE("the feed is read however it is cut") {
  std::string stream;
  append_encoded(stream, protocol::TrialUpdate{.trial_id = 1, .records = std::string("a\n\0b", 4)});
  append_encoded(stream, protocol::TrialUpdate{.trial_id = 2, .revision = 7});
  protocol::FeedDecoder decoder;
  std::vector<protocol::TrialUpdate> updates;
  for (const char& byte : stream)
    decoder.feed({&byte, 1}, [&](const protocol::TrialUpdate& update) { updates.push_back(update); });
  REQUIRE(updates.size() == 2);
  CHECK(updates[0].records == std::string("a\n\0b", 4));
  CHECK(updates[1].revision == 7);
}

}  // namespace tbhub::master
