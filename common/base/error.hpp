#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace tbhub {

/// The gRPC status codes, which Determined's API reports.
enum class Code : std::uint8_t {
  InvalidArgument = 3,
  DeadlineExceeded = 4,
  NotFound = 5,
  AlreadyExists = 6,
  PermissionDenied = 7,
  ResourceExhausted = 8,
  FailedPrecondition = 9,
  Unimplemented = 12,
  Internal = 13,
  Unavailable = 14,
  Unauthenticated = 16,
};

/// A failure whose message is written for the person who will read it.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  Error(Code code, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), code_(code) {}

  [[nodiscard]] Code code() const { return code_; }

  /// The request field that the error concerns, or null.
  [[nodiscard]] const char* field() const { return field_; }
  void set_field(const char* field) { field_ = field; }

 private:
  Code code_;
  const char* field_ = nullptr;
};

/// The one rule for retries: returns true if the same call may succeed later with nobody's help. That covers
/// a peer that is away or slow, and a machine that is short of disk, memory or descriptors.
bool is_transient(const std::exception& error);

/// Runs `work`, and attaches the request field's name to an `Error` that it throws, unless that has one.
template <class Work>
auto with_field(const char* field, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    if (error.field() == nullptr && !is_transient(error)) error.set_field(field);
    throw;
  }
}

/// Throws `std::system_error` for the current `errno`.
[[noreturn]] void throw_errno(const std::string& doing);

}  // namespace tbhub
