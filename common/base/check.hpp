#pragma once

#include <source_location>

namespace tbhub {

/// Logs a broken invariant and aborts the program.
[[noreturn]] void fail_check(const char* condition,
                             std::source_location where = std::source_location::current());

}  // namespace tbhub

/// States an invariant, in every build. Only a bug may break one: bad input from a user, a peer or a disk
/// throws an `Error` instead. Include this header from source files only, because Catch2 has a `CHECK` too.
#define CHECK(...) ((__VA_ARGS__) ? void() : ::tbhub::fail_check(#__VA_ARGS__))
