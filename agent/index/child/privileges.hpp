#pragma once

#include <cstdint>

namespace tbhub::agent {

/// What a sandboxed program exits with when an allocation fails.
constexpr int kOutOfMemoryCode = 12;

enum class Rights : std::uint8_t {
  /// Memory, and the descriptors that it has or is sent.
  Compute,
  /// Also threads, and the connections to a socket that it has.
  Serve,
};

/// Leaves this process, which must have one thread, no way to open a file, make a connection, run a program
/// or signal another. Throws if the kernel refuses.
void drop_privileges(Rights rights);

}  // namespace tbhub::agent
