#include <nlohmann/json.hpp>

#include "agent/sync/cache/copier.hpp"
#include "agent/sync/cache/pace.hpp"
#include "agent/sync/stores/dialects.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::agent {

TEST_CASE("a quiet source backs off to 30 s within a minute, and speeds up when stirred") {
  const Time start = from_micros(1700000000000000);
  Pace pace(start);
  Time time = start;
  CHECK(pace.interval(time) == 1s);
  while (pace.interval(time) < 30s) time += pace.interval(time);
  CHECK(time - start < 60s);
  CHECK(pace.interval(time + 24h) == 30s);
  pace.stirred(time);
  CHECK(pace.interval(time) == 1s);
}

TEST_CASE("a source that flushes seldom but steadily is polled every 2 s") {
  const Duration gap = GENERATE(5s, 30s, 120s);
  Time time = from_micros(1700000000000000);
  Pace pace(time);
  for (int flushes = 0; flushes < 2; ++flushes) pace.changed(time += gap);
  CHECK(pace.interval(time + gap) <= 2s);
  CHECK(pace.interval(time + 10min) == 30s);
}

TEST_CASE("versions say how much of a copy is in doubt") {
  CHECK(doubt_between({5, "t1", "h"}, {5, "t2", "h"}) == Doubt::None);
  CHECK(doubt_between({5, "t1", "h"}, {5, "t1", "other"}) == Doubt::Whole);
  CHECK(doubt_between({5, "t1", "h"}, {5, "t2"}) == Doubt::Whole);
  CHECK(doubt_between({5, "t1"}, {6, "t2"}) == Doubt::Ends);
  CHECK(doubt_between({5, "t1", "", true}, {5, "t1", "", true}) == Doubt::None);
  CHECK(doubt_between({5, "t1", "", true}, {5, "t1"}) == Doubt::Ends);
}

TEST_CASE("globs choose folders, and patterns runs") {
  const Selection glob{.glob = "sweep-*/**/tb"};
  CHECK(glob.holds("sweep-1/tb/eval/x.tfevents"));
  CHECK(glob.holds("sweep-1/a/b/tb/x.tfevents"));
  CHECK_FALSE(glob.holds("sweep-1/x.tfevents"));
  CHECK((glob.may_hold("sweep-1/a") && !glob.may_hold("base")));

  const Selection filter{.include = {"lr=*", "fold[1]", "."}, .exclude = {"eval"}};
  for (const char* run : {"lr=1/", "x/lr=1/train/", "fold[1]/", "", "plugins/profile/eval/"}) {
    CHECK(filter.holds(std::string(run) + "x.tfevents"));
  }
  for (const char* run : {"lr=1/eval/", "xlr=1/", "other/"})
    CHECK_FALSE(filter.holds(std::string(run) + "x.tfevents"));
}

TEST_CASE("no key becomes a path that leads upward") {
  CHECK(path_of_key("/a//..b/c") == "a/..b/c");
  for (const char* key : {"../a", "a/../../b", "a/./b"}) CHECK(path_of_key(key).empty());
}

TEST_CASE("an unknown failure is told without secrets") {
  const protocol::Store store{.prefix = "s3://", .access_key = "KEYID", .secret_key = "hunter2"};
  const std::string message =
      explain_failure("odd KEYID hunter2 at https://x/y?sig=abc", store, "s3://b").what();
  CHECK(message == "'s3://b': the store failed with 'odd * * at https://x/y'");
  CHECK(remote_definition(store)["parameters"]["env_auth"] == "false");
  CHECK(remote_definition({.prefix = "gs://b"})["parameters"]["env_auth"] == "true");
}

}  // namespace tbhub::agent
