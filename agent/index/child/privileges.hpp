#pragma once

#include <cstdint>

namespace tbhub::agent {

/// The exit code of a child in which an allocation of memory has failed.
constexpr int kOutOfMemoryCode = 12;

enum class Rights : std::uint8_t {
  /// The child may use memory, and the descriptors that it has or is sent.
  Compute,
  /// The child may also start threads, and accept connections on a socket that it has.
  Serve,
};

/// Gives up root and installs a seccomp filter. The process, which must have one thread, then cannot open a
/// file, make a connection, run a program or signal another process. Throws if the kernel refuses.
void drop_privileges(Rights rights);

}  // namespace tbhub::agent
