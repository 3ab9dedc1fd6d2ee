#pragma once

#include <optional>

#include "common/base/setting.hpp"
#include "common/protocol/profiling.hpp"

namespace tbhub::master {

constexpr std::size_t kMaxCaptures = 32;

/// A trace that somebody asked of a running job.
struct Capture {
  protocol::CaptureOrder order;
  std::string by;
  Time created_at;
  std::optional<Time> ended_at;
  /// In their order.
  std::vector<protocol::RankCapture> ranks;

  /// `RUNNING`, `SUCCEEDED`, `PARTIAL` or `FAILED`.
  [[nodiscard]] std::string_view state() const;
  /// Null if that rank takes no part, or has finished.
  [[nodiscard]] const protocol::RankCapture* open_part(int rank) const;
};

/// Without an ID, and with the ranks that were named, if any.
Capture read_capture_request(const Setting& body, int ranks);

/// A step that all of these ranks can still begin at, if they go in step; or else zero.
std::int64_t common_start(const std::vector<protocol::RankSample>& samples);

struct Straggler {
  int rank = 0;
  /// Its step time over the median of the others'.
  double ratio = 1;
};
/// Nothing unless two ranks have step times.
std::optional<Straggler> slowest_of(std::vector<protocol::RankSample> samples);

}  // namespace tbhub::master
