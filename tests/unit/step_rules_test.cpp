#include "agent/index/query/writers.hpp"
#include "tests/unit/written.hpp"

namespace tbhub::agent::data {
namespace {

/// Checks what the files show, however they are cut into segments.
void expect_shown(const Written::Files& files, const std::map<std::string, Values>& wanted,
                  std::int64_t superseded = 0, std::int64_t skipped = 0) {
  for (const std::size_t records_per_segment : {1, 7, 100000}) {
    CAPTURE(records_per_segment);
    const Written written(files, records_per_segment);
    CHECK(written.scalars() == wanted);
    CHECK(written.folder().superseded() == superseded);
    CHECK(written.folder().skipped() == skipped);
  }
}

}  // namespace

TEST_CASE("files that follow each other are joined, with digits compared as numbers") {
  Written::Files files;
  for (int part = 0; part < 12; ++part)
    files["events.1.h." + std::to_string(part)] = curve(part * 10, (part + 1) * 10, part * 10);
  expect_shown(files, {{":loss", values_from(0, 120)}});
  const Strings names{"a", "a.01", "a.1", "a.2b", "a.10", "a.99999999999999999999999", "a.b", "a.\xff"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (std::size_t j = 0; j < names.size(); ++j) CHECK(comes_before(names[i], names[j]) == (i < j));
  }
}

TEST_CASE("a resumed run is one curve, and without a restart its other tags stay whole") {
  expect_shown({{"1", curve(0, 150, 0) + curve(0, 150, 0, 0, "other")}, {"2", curve(100, 130, 500, 1000)}},
               {{":loss", values_from(0, 100) + values_from(1100, 1130)}, {":other", values_from(0, 150)}},
               50);
}

TEST_CASE("a restart ends every tag, but not those of a process beside it") {
  const std::string first = curve(0, 150, 0) + curve(0, 150, 0, 0, "other");
  const std::string second = restart_at(90, 500) + curve(90, 95, 500, 1000);
  const Values loss = values_from(0, 90) + values_from(1090, 1095);
  expect_shown({{"1", first}, {"2", second}}, {{":loss", loss}, {":other", values_from(0, 90)}}, 120);
  expect_shown({{"1", first + second}}, {{":loss", loss}, {":other", values_from(0, 90)}}, 120);
  expect_shown({{"1", curve(0, 1000, 0, 0, "gpu")}, {"2", second}},
               {{":gpu", values_from(0, 1000)}, {":loss", values_from(1090, 1095)}});
}

TEST_CASE("a restart at step 0 leaves the hyperparameters that were written before it") {
  std::string records;
  events::append_hyperparameters(records, {{"lr", 0.1}}, 1);
  const Written written({{"1", records + restart_at(0, 2) + curve(0, 3, 3)}}, 1);
  CHECK(written.folder().runs().front().series.size() == 2);
}

TEST_CASE("an earlier training is a run of its own, and a short result is superseded") {
  const auto training = [](double time, bool has_accuracy) {
    return (has_accuracy ? curve(0, 5, time, time, "acc") : "") + curve(0, 20, time, time);
  };
  expect_shown({{"1", training(100, false)}, {"2", training(200, true)}, {"3", training(300, true)}},
               {{"/[earlier 1]:loss", values_from(100, 120)},
                {"/[earlier 2]:acc", values_from(200, 205)},
                {"/[earlier 2]:loss", values_from(200, 220)},
                {":acc", values_from(300, 305)},
                {":loss", values_from(300, 320)}});
  expect_shown({{"1", curve(0, 5, 0) + restart_at(0, 10) + curve(0, 2, 10, 10, "new")}},
               {{"/[earlier 1]:loss", values_from(0, 5)}, {":new", {10, 11}}});
  expect_shown({{"1", curve(0, 20, 0) + curve(0, 4, 0, 0, "score")}, {"2", curve(0, 1, 50, 7, "score")}},
               {{":loss", values_from(0, 20)}, {":score", {7}}}, 4);
}

TEST_CASE("files that were written at the same time are writers only if they share a tag") {
  expect_shown({{"1.0", curve(0, 100, 0)},
                {"1.1", curve(0, 20, 0.5, 1000)},
                {"1.2", curve(0, 9, 1, 0, "gpu")},
                {"2.0", curve(90, 110, 500, 2000)},
                {"2.1", curve(15, 95, 500, 3000)}},
               {{":loss", values_from(0, 90) + values_from(2090, 2110)},
                {":gpu", values_from(0, 9)},
                {"/[writer 2]:loss", values_from(1000, 1015) + values_from(3015, 3095)}},
               15);
  // The two files' times touch, but their steps do not.
  expect_shown({{"1", curve(0, 10, 0)}, {"2", curve(10, 20, 9)}}, {{":loss", values_from(0, 20)}});
}

TEST_CASE("within a file, steps that repeat or go back are all kept") {
  const std::string wrapped = curve(0, 10, 0) + curve(0, 10, 10, 100) + curve(9, 10, 20, 200);
  expect_shown({{"1", wrapped}}, {{":loss", values_from(0, 10) + values_from(100, 110) + Values{209}}});
  expect_shown({{"1", wrapped}, {"2", curve(8, 9, 50, 300)}},
               {{":loss", values_from(0, 8) + values_from(100, 108) + Values{308}}}, 5);
}

TEST_CASE("the parts in which a store holds a file count as that one file") {
  expect_shown({{"1", curve(0, 10, 0)},
                {"1.part000001", curve(0, 10, 10, 100)},
                {"1.part000002", curve(9, 10, 19, 200)}},
               {{":loss", values_from(0, 10) + values_from(100, 110) + Values{209}}});
  expect_shown({{"1", curve(0, 10, 0)}, {"1.part000001", restart_at(5, 3) + curve(5, 6, 20, 100)}},
               {{":loss", values_from(0, 5) + Values{105}}}, 5);
  expect_shown({{"1", curve(0, 10, 0)}, {"1.part2", curve(8, 9, 50, 300)}},
               {{":loss", values_from(0, 8) + Values{308}}}, 2);
}

TEST_CASE("a record without a plugin belongs to its tag's last, and one that cannot be decoded is counted") {
  const auto number = [](const std::string& tag, std::int64_t step, const std::string& plugin) {
    return tensor_record(tag, step, plugin, 1, content_field(static_cast<float>(step)));
  };
  std::string bad;
  events::append_record(bad, "\xff\xff\xff");
  events::append_scalar(bad, "t", 9, std::numeric_limits<double>::quiet_NaN(), 9);
  events::append_scalar(bad, "\xff", 9, 0, 9);
  events::append_scalar(bad, "t", 9, 0, 9);
  bad.back() = static_cast<char>(~bad.back());
  expect_shown({{"1", number("t", 0, "") + number("t", 1, "scalars") + number("t", 2, "") + bad +
                          tensor_record("t", 3, "", 7, "") + number("t", 4, "text") + number("t", 5, "") +
                          number("t", 6, "scalars")},
                {"2", number("t", 7, "")}},
               {{":t", {1, 2, 6, 7}}}, 0, 6);
}

TEST_CASE("a reported point shows once, in place of an earlier report and of its duplicate in a file") {
  const std::string tag = "Determined/value_loss";
  const std::string reported = curve(10, 12, 0, 100, tag) + curve(11, 12, 0, 200, tag) +
                               curve(3, 4, 0, 300, tag) + curve(20, 21, 0, 900, "Determined/val_value_loss");
  expect_shown({{"1", curve(0, 15, 0, 0, tag) + curve(20, 21, 20, 900, tag)}, {"reported", reported}},
               {{":" + tag, values_from(0, 3) + Values{303} + values_from(4, 10) + Values{110, 211} +
                                values_from(12, 15)},
                {":Determined/val_value_loss", {920}}});
}

TEST_CASE("a resumed trial's files lose the reported metrics that it went back over, and nothing else") {
  const std::string tag = "Determined/val_loss";
  expect_shown({{"1", curve(0, 10, 0, 0, tag) + curve(0, 10, 0, 0, "own")},
                {"2", curve(20, 22, 200, 0, tag)},
                {"reported", restart_at(4, 100) + curve(0, 4, 0, 0, tag) + curve(20, 21, 200, 0, tag)}},
               {{":" + tag, values_from(0, 4) + Values{20, 21}}, {":own", values_from(0, 10)}}, 6);
  expect_shown({{"1", curve(8, 9, 0, 0, tag) + curve(0, 1, 0)}, {"reported", restart_at(4, 100)}},
               {{":loss", {0}}}, 1);
}

TEST_CASE("an earlier training keeps its own hyperparameters") {
  Written::Files files;
  for (const double time : {100, 200}) {
    std::string& records = files[std::to_string(time)];
    events::append_hyperparameters(records, {{"lr", time}}, time);
    records += curve(0, 5, time);
  }
  const Written written(files, 1);
  CHECK(written.folder().superseded() == 0);
  for (const Run& run : written.folder().runs()) {
    REQUIRE(run.series.size() == 2);
    CHECK(run.series[0].slices[0].file == run.series[1].slices[0].file);
  }
}

}  // namespace tbhub::agent::data
