#pragma once

#include <sys/eventfd.h>

#include <functional>
#include <stop_token>

#include "common/base/files.hpp"

namespace tbhub {

/// A descriptor that becomes readable when a stop is requested, so that the request ends a `poll`.
class StopDescriptor {
 public:
  explicit StopDescriptor(const std::stop_token& stop)
      : on_stop_(stop, [this] { eventfd_write(event_.get(), 1); }) {}

  /// This is negative if the process has run out of descriptors.
  [[nodiscard]] int get() const { return event_.get(); }

 private:
  Fd event_{eventfd(0, EFD_CLOEXEC)};
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace tbhub
