#pragma once

#include <string>

namespace tbhub::agent {

/// Returns the seccomp program for a sandbox. It refuses the system calls that reach past namespaces, and
/// those that open much of the kernel to attack.
std::string compile_syscall_filter();

}  // namespace tbhub::agent
