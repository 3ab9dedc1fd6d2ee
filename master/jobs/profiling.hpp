#pragma once

#include "master/core/model/capture.hpp"

/// Reads a request for a capture, and draws conclusions from the ranks' samples.
namespace tbhub::master {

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
