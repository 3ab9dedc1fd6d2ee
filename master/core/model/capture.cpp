#include "master/core/model/capture.hpp"

#include <algorithm>

namespace tbhub::master {

std::string_view Capture::state() const {
  if (!ended_at) return "RUNNING";
  const auto done = std::ranges::count(ranks, protocol::CaptureState::Done, &protocol::RankCapture::state);
  if (done == 0) return "FAILED";
  return done == std::ssize(ranks) ? "SUCCEEDED" : "PARTIAL";
}

const protocol::RankCapture* Capture::open_part(int rank) const {
  const auto found = std::ranges::lower_bound(ranks, rank, {}, &protocol::RankCapture::rank);
  return found != ranks.end() && found->rank == rank && found->is_open() ? &*found : nullptr;
}

}  // namespace tbhub::master
