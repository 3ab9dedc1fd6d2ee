#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "common/base/text.hpp"
#include "tests/sim/history.hpp"

namespace {

std::int64_t seed = 0;

void print_failure(const char* cause) {
  std::printf("Broken with seed %ld: %s\nReplay it with: simulation %ld 1\n", seed, cause, seed);
  std::ignore = std::fflush(stdout);
}

/// A failed `CHECK` aborts from the one thread that there is, and not from within `printf`.
void report_abort(int /*signal*/) {
  print_failure("a CHECK has failed");  // NOLINT(bugprone-signal-handler)
  _exit(1);
}

}  // namespace

int main(int count, char** arguments) {
  using tbhub::parse_integer;
  const std::optional<std::int64_t> first = count == 3 ? parse_integer(arguments[1]) : std::nullopt;
  const std::optional<std::int64_t> histories = count == 3 ? parse_integer(arguments[2]) : std::nullopt;
  if (!first || !histories) {
    std::puts("Usage: simulation FIRST_SEED HISTORIES\nA single history is told step by step.");
    return 2;
  }
  std::ignore = std::signal(SIGABRT, report_abort);
  tbhub::sim::Totals totals;
  try {
    for (seed = *first; seed < *first + *histories; ++seed)
      tbhub::sim::run_history(static_cast<std::uint64_t>(seed), *histories == 1, totals);
    if (*histories >= tbhub::sim::kHistoriesForCoverage) totals.require_coverage();
  } catch (const std::exception& broken) {
    print_failure(broken.what());
    return 1;
  }
  std::printf("%s\n%ld histories kept every promise\n", totals.summary().c_str(), *histories);
}
