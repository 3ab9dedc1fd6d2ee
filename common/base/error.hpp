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

  /// The field of a request that it concerns, or null.
  [[nodiscard]] const char* field() const { return field_; }
  void blame(const char* field) { field_ = field; }

 private:
  Code code_;
  const char* field_ = nullptr;
};

/// Runs `work`, and lays what it throws at that field's door, unless one is named already.
template <class Work>
auto about(const char* field, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    if (error.field() == nullptr && error.code() != Code::Unavailable) error.blame(field);
    throw;
  }
}

/// Throws `std::system_error` for the current `errno`.
[[noreturn]] void throw_errno(const std::string& doing);

}  // namespace tbhub
