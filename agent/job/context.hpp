#pragma once

#include "agent/allocation/log/reporter.hpp"
#include "agent/drivers/driver.hpp"
#include "agent/sync/stores/rclone.hpp"

namespace tbhub::agent {

/// How jobs reach the masters.
struct MasterAccess {
  /// The addresses are those that the agent dials.
  std::vector<http::Address> addresses;
  protocol::UserAccess terms;
  /// The certificate of the cluster's own authority.
  std::string authority;
};

/// What all the ranks on an agent share.
struct RankContext {
  Driver& driver;
  std::shared_ptr<SharedRclone> rclone;
  Path state_dir;
  std::function<MasterAccess()> masters;
  /// The most that a rank may have waiting in the state directory for a store.
  std::int64_t disk_bytes = 0;
  SendToMaster send;

  /// Returns whether a rank has a filesystem and a network of its own, or sees this machine's.
  [[nodiscard]] bool has_containers() const { return driver.capabilities().runs_images; }
};

}  // namespace tbhub::agent
