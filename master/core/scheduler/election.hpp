#pragma once

#include "master/core/model/lease.hpp"

namespace tbhub::master::scheduler {

/// Decides when a standby may take the lease. A standby goes by how long it has itself seen the lease stand
/// still, so no two clocks are ever compared.
class Election {
 public:
  bool is_open(const Lease& lease, Time now) {
    if (lease.epoch != epoch_ || lease.beat != beat_) since_ = now;
    epoch_ = lease.epoch;
    beat_ = lease.beat;
    return !lease.is_held || now - since_ >= kLeaseTime;
  }

 private:
  std::int64_t epoch_ = -1;
  std::int64_t beat_ = -1;
  Time since_;
};

}  // namespace tbhub::master::scheduler
