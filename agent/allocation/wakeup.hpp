#pragma once

#include <vector>

#include "common/base/files.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent {

/// Lets one thread sleep until a time, a readable descriptor, or a call from another thread.
class Wakeup {
 public:
  Wakeup();

  /// Ends the current wait, or else the next one.
  void wake() const;
  /// Negative descriptors are ignored.
  void wait(Time until, const std::vector<int>& descriptors) const;

 private:
  Fd event_;
};

}  // namespace tbhub::agent
