#include <future>
#include <nlohmann/json.hpp>

#include "agent/sync/cache/copier.hpp"
#include "agent/sync/cache/poll_backoff.hpp"
#include "agent/sync/cache/timer_pool.hpp"
#include "agent/sync/stores/rclone_translation.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::agent {

TEST_CASE("a quiet source backs off to 30 s within a minute, and speeds up when asked to") {
  const Time start = from_micros(1700000000000000);
  PollBackoff backoff(start);
  Time time = start;
  CHECK(backoff.interval(time) == 1s);
  while (backoff.interval(time) < 30s) time += backoff.interval(time);
  CHECK(time - start < 60s);
  CHECK(backoff.interval(time + 24h) == 30s);
  backoff.speed_up(time);
  CHECK(backoff.interval(time) == 1s);
}

TEST_CASE("a source that flushes seldom but steadily is polled every 2 s") {
  const Duration gap = GENERATE(5s, 30s, 120s);
  Time time = from_micros(1700000000000000);
  PollBackoff backoff(time);
  for (int flushes = 0; flushes < 2; ++flushes) backoff.note_change(time += gap);
  CHECK(backoff.interval(time + gap) <= 2s);
  CHECK(backoff.interval(time + 10min) == 30s);
}

TEST_CASE("a timer whose callback throws fires again") {
  std::promise<void> has_fired_again;
  int calls = 0;
  TimerPool timers(1, 1);
  timers.schedule(TimerPool::make_timer([&] {
                    if (++calls == 1) throw std::runtime_error("the first call fails");
                    has_fired_again.set_value();
                    return std::nullopt;
                  }),
                  now());
  const std::jthread thread([&timers](const std::stop_token& stop) { timers.run(stop); });
  CHECK(has_fired_again.get_future().wait_for(30s) == std::future_status::ready);
}

TEST_CASE("versions say how much of a copy must be compared") {
  CHECK(compare_scope({5, "t1", "h"}, {5, "t2", "h"}) == CompareScope::None);
  CHECK(compare_scope({5, "t1", "h"}, {5, "t1", "other"}) == CompareScope::Whole);
  CHECK(compare_scope({5, "t1", "h"}, {5, "t2"}) == CompareScope::Whole);
  CHECK(compare_scope({5, "t1"}, {6, "t2"}) == CompareScope::Ends);
  CHECK(compare_scope({5, "t1", "", true}, {5, "t1", "", true}) == CompareScope::None);
  CHECK(compare_scope({5, "t1", "", true}, {5, "t1"}) == CompareScope::Ends);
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
