// What a job sends to its profiler's socket, with `|` between datagrams: no sequence of them does harm.

#include "agent/job/profiling/trainers.hpp"
#include "common/base/text.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tbhub {

void fuzz(std::string_view input) {
  agent::Trainers trainers;
  trainers.begin_capture(
      {.id = 1, .steps = 3, .start_step = static_cast<std::int64_t>(input.size() % 4) * 100}, "/tmp/x");
  Time time;
  for (const std::string_view bytes : split(input, '|')) {
    time += 700ms;
    if (const std::optional<agent::Datagram> datagram = agent::parse_datagram(bytes))
      expect(trainers.handle(*datagram, time).size() <= agent::kMaxDatagramBytes);
    expect(trainers.progress(time).expected <= agent::kMaxTrainers);
  }
}

}  // namespace tbhub
