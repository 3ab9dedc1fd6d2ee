#pragma once

#include <functional>

#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

struct PartLimits {
  std::size_t part_bytes = 4 * kMiB;
  /// A part is closed before all its uploads together pass this. A lower limit would send less, but would
  /// make more objects for a board to list.
  std::size_t uploaded_bytes = 4 * kMiB;
};

/// An object cannot be appended to. So a growing event file is uploaded in parts of whole records, whose
/// names sort in their order, and only the last part is ever sent again.
class EventParts {
 public:
  /// The suffix is empty for the first part.
  using Send = std::function<void(const std::string& suffix, std::string_view records)>;

  /// The file `checkpoint` keeps where the last part begins, so that a restarted agent makes the same cuts.
  explicit EventParts(Path checkpoint, PartLimits limits = {});

  /// Sends the parts that have gained records. After an exception, the next call continues where this one
  /// stopped. Returns false if the file does not begin with records.
  bool send_new_records(const Fd& file, const Send& send);

 private:
  [[nodiscard]] std::int64_t offset() const { return start_ + static_cast<std::int64_t>(sent_bytes_); }
  void start_over_if_replaced(const Fd& file);
  bool send_parts(const Fd& file, const Send& send);
  [[nodiscard]] bool save_cut(const Fd& file) const;

  Path checkpoint_;
  PartLimits limits_;
  ino_t inode_ = 0;
  /// The store may hold parts up to this number of an earlier file with the same name.
  int last_stale_number_ = 0;
  // These describe the last part.
  int number_ = 0;
  std::int64_t start_ = 0;
  std::size_t sent_bytes_ = 0;
  std::size_t uploaded_bytes_ = 0;
};

}  // namespace tbhub::agent
