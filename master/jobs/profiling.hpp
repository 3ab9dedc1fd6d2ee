#pragma once

#include "master/core/model/capture.hpp"

/// Reads a request for a capture, and draws conclusions from the ranks' samples.
namespace tbhub::master {

/// Returns a capture without an ID, and with the ranks that were named, if any.
Capture read_capture_request(const Setting& body, int ranks);

/// Returns a step that all of these ranks can still begin at, or zero if they do not advance together.
std::int64_t common_start(const std::vector<protocol::RankSample>& samples);

struct Straggler {
  int rank = 0;
  /// The rank's step time divided by the median of the others'.
  double ratio = 1;
};

/// Returns nothing unless two ranks have step times.
std::optional<Straggler> slowest_of(std::vector<protocol::RankSample> samples);

}  // namespace tbhub::master
