#pragma once

#include "agent/drivers/driver.hpp"
#include "agent/allocation/log/reporter.hpp"
#include "agent/sync/stores/rclone.hpp"

namespace tbhub::agent {

/// How jobs reach the masters.
struct MasterAccess {
  /// As the agent dials them.
  std::vector<http::Address> addresses;
  protocol::UserAccess terms;
  /// The certificate of the cluster's own.
  std::string authority;
};

/// What all the ranks on an agent share.
struct RankContext {
  JobRuntime& runtime;
  std::shared_ptr<SharedRclone> rclone;
  Path state_dir;
  std::function<MasterAccess()> masters;
  /// The most that a rank may have waiting in the state directory for a store.
  std::int64_t disk_bytes = 0;
  SendToMaster send;

  [[nodiscard]] Path ranks() const { return state_dir / "jobs"; }
};

}  // namespace tbhub::agent
