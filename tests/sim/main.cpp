#include <cstdio>

#include "common/base/text.hpp"
#include "tests/sim/history.hpp"

int main(int count, char** arguments) {
  using tbhub::parse_integer;
  const std::optional<std::int64_t> first = count == 3 ? parse_integer(arguments[1]) : std::nullopt;
  const std::optional<std::int64_t> histories = count == 3 ? parse_integer(arguments[2]) : std::nullopt;
  if (!first || !histories) {
    std::puts("Usage: simulation FIRST_SEED HISTORIES\nA single history is told step by step.");
    return 2;
  }
  std::int64_t seed = *first;
  try {
    for (; seed < *first + *histories; ++seed)
      tbhub::sim::run_history(static_cast<std::uint64_t>(seed), *histories == 1);
  } catch (const std::exception& broken) {
    std::printf("Broken with seed %ld: %s\nReplay it with: simulation %ld 1\n", seed, broken.what(), seed);
    return 1;
  }
  std::printf("%ld histories kept every promise\n", *histories);
}
