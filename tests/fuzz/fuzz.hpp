#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace tbhub {

/// Each fuzzer defines this.
void fuzz(std::string_view input);

inline void expect(bool holds) {
  if (!holds) std::abort();
}

}  // namespace tbhub

// libFuzzer's entry, which each program has once.
// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tbhub::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
