#pragma once

#include <string>

namespace tbhub {

/// A setting that gives up some safety. The log names each at the start, and so does `tbhub doctor`.
struct UnsafeChoice {
  std::string risk;
  /// A whole sentence.
  std::string fix;
};

}  // namespace tbhub
