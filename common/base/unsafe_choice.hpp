#pragma once

#include <string>

namespace tbhub {

/// A setting that gives up some safety. The log names each at the start, and so does `tbhub doctor`.
struct UnsafeChoice {
  std::string risk;
  /// The advice is a whole sentence.
  std::string fix;
};

}  // namespace tbhub
