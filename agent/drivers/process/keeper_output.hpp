#pragma once

#include "agent/drivers/driver.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// Reads the files in which a keeper leaves what its rank prints.
class KeeperOutput {
 public:
  /// Lines up to that time are skipped.
  KeeperOutput(Path folder, Time since);

  /// Passes on some of the lines that are new. Returns whether there may be more already.
  bool read(const Driver::Output& output);

 private:
  /// Returns the number of the file after the current one, or 0 if there is none yet.
  [[nodiscard]] std::int64_t next_number() const;

  Path folder_;
  Time since_;
  Fd file_;
  std::int64_t number_ = 0;
  std::int64_t offset_ = 0;
  bool has_skipped_file_ = false;
  LineSplitter lines_{kMiB};
};

}  // namespace tbhub::agent
