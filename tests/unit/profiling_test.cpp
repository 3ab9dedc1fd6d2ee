#include "master/jobs/profiling.hpp"
#include "agent/job/profiling/traces.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::agent {
namespace {

using protocol::CaptureState;

/// Its trainers take a tenth of a second for a step.
struct Rank {
  void step(int pid, std::int64_t steps, Counter counter = Counter::Torch) {
    time = Time(steps * 100ms);
    trainers.handle(StepReport{pid, counter, steps, time.time_since_epoch()}, time);
  }

  std::string told(const Datagram& poll) {
    constexpr std::size_t kHeaderBytes = 40;
    return trainers.handle(poll, time).substr(kHeaderBytes);
  }

  std::string told(int pid) { return told(KinetoPoll{pid, true}); }

  Trainers trainers;
  Time time;
};

}  // namespace

TEST_CASE_METHOD(Rank, "only processes that step are told to trace, until they write") {
  step(1, 0);
  step(2, 0);
  trainers.begin_capture({.id = 1, .steps = 3}, "/d");
  CHECK(told(2).empty());
  step(2, 1);
  CHECK((told(1).empty() && told(KinetoPoll{2, false}).empty()));
  CHECK_THAT(told(2), says("ACTIVITIES_ITERATIONS=3\n"));
  CHECK((told(2).empty() && trainers.progress(time).expected == 1));
  step(2, 40);
  CHECK(!told(2).empty());
  trainers.note_writer(writer_of_trace("trace_2.pt.trace.json.tmp"));
  step(2, 80);
  CHECK(told(2).empty());
}

TEST_CASE_METHOD(Rank, "a process with no optimizer is traced by time once the trainer before it has ended") {
  step(1, 5);
  CHECK(told(1).empty());
  trainers.begin_capture({.id = 1, .duration_us = 2'000'000}, "/d");
  CHECK(told(2).empty());
  time += 7s;
  CHECK_THAT(told(2), says("ACTIVITIES_DURATION_MSECS=2000"));
}

TEST_CASE_METHOD(Rank, "a far start step is held back, and a past one fails unless it is loose") {
  step(1, 1);
  step(1, 2);
  trainers.begin_capture({.id = 1, .steps = 3, .start_step = 500}, "/d");
  CHECK(told(1).empty());
  step(1, 450);
  CHECK_THAT(told(1), says("PROFILE_START_ITERATION=499\n"));
  trainers.begin_capture({.id = 2, .steps = 3, .start_step = 400}, "/d");
  CHECK((told(1).empty() && trainers.progress(time).is_impossible));
  trainers.begin_capture({.id = 3, .steps = 3, .start_step = 400, .is_start_loose = true}, "/d");
  CHECK_THAT(told(1), says("PROFILE_START_ITERATION=0\n"));
}

TEST_CASE_METHOD(Rank,
                 "a window that MindSpore missed is followed by another, and a cancelled one is replaced") {
  step(1, 1, Counter::MindSpore);
  step(1, 11, Counter::MindSpore);
  trainers.begin_capture({.id = 1, .duration_us = 1'000'000}, "/d");
  CHECK_THAT(told(MindSporePoll{}), says("PROFILE_START_STEP=27\nACTIVITIES_ITERATIONS=10\n"));
  step(1, 51, Counter::MindSpore);
  CHECK_THAT(told(MindSporePoll{}), says("PROFILE_START_STEP=82\n"));
  trainers.end_capture();
  CHECK(told(MindSporePoll{}) == kIdleMindSporeConfig);
}

TEST_CASE("a capture waits for every process, but keeps what there is at its deadline") {
  FoundTraces found;
  const CaptureTimes times{.deadline = Time(60s)};
  CHECK(capture_state(found, {}, times, Time(19s)).state == CaptureState::Waiting);
  CHECK_THAT(capture_state(found, {}, times, Time(21s)).message, says("no profiler hook"));
  found.finished["one"] = Fd();
  const Trainers::CaptureProgress two{.expected = 2, .is_tracing = true};
  CHECK(capture_state(found, two, times, Time(59s)).state == CaptureState::Tracing);
  CHECK(capture_state(found, two, times, Time(60s)) ==
        protocol::RankCapture{0, CaptureState::Done, "only 1 of its 2 processes finished a trace"});
}

TEST_CASE("ranks get a common start only if they go in step") {
  CHECK(master::common_start({{0, 100, 0.5}, {1, 101, 0.5}}) == 107);
  CHECK(master::common_start({{0, 100, 0.5}, {1, 200, 0.5}}) == 0);
  CHECK(master::common_start({{0, 100, 0.5}, {1, -1, 0}}) == 0);
}

}  // namespace tbhub::agent
