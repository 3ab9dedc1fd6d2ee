#pragma once

#include <functional>

#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// An object cannot be appended to. So a growing event file is uploaded in parts of whole records, whose
/// names sort in their order, and only the last part is ever sent again. The cuts depend only on the file's
/// content.
class EventParts {
 public:
  /// The suffix is empty for the first part.
  using Send = std::function<void(const std::string& suffix, std::string_view records)>;

  explicit EventParts(std::size_t part_bytes = 4 * kMiB) : part_bytes_(part_bytes) {}

  /// Sends the parts that have gained records. After an exception, the next call continues where this one
  /// stopped. Returns false if the file does not begin with records.
  bool send_new_records(const Fd& file, const Send& send);
  /// Returns how much of the file has been sent.
  [[nodiscard]] std::int64_t offset() const { return start_ + static_cast<std::int64_t>(sent_bytes_); }

 private:
  std::size_t part_bytes_;
  // These describe the last part.
  int number_ = 0;
  std::int64_t start_ = 0;
  std::size_t sent_bytes_ = 0;
};

}  // namespace tbhub::agent
