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
  /// The parts are in order of rank.
  std::vector<protocol::RankCapture> ranks;

  /// `RUNNING`, `SUCCEEDED`, `PARTIAL` or `FAILED`.
  [[nodiscard]] std::string_view state() const;
  /// Returns null if that rank takes no part, or has finished.
  [[nodiscard]] const protocol::RankCapture* open_part(int rank) const;

  static void stored_fields(auto& self, auto&& field) {
    field("order", self.order);
    field("by", self.by);
    field("created_at_us", self.created_at);
    field.sparse("ended_at_us", self.ended_at);
    field("ranks", self.ranks);
  }
};

}  // namespace tbhub::master
