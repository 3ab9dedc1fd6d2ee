#pragma once

#include <map>
#include <mutex>

#include "agent/drivers/driver.hpp"
#include "agent/drivers/docker/driver.hpp"

namespace tbhub::agent {

/// The Docker networks of an agent's jobs. Jobs of one rank share a bridge on which they cannot reach each
/// other, as making one takes long and Docker has few address ranges. Any other job has its own.
class JobNetworks {
 public:
  struct Membership {
    std::string network;
    /// `NAME:ADDRESS` pairs for the container's `/etc/hosts`.
    Strings hosts;
  };

  explicit JobNetworks(const DockerDriver& docker);
  JobNetworks(const JobNetworks&) = delete;
  /// Deletes those that are not in use.
  ~JobNetworks();

  [[nodiscard]] bool has_firewall() const { return has_firewall_; }
  Membership join(const Container& container);
  /// Call it once the container has gone.
  void leave(const std::string& allocation_id);

 private:
  [[nodiscard]] std::string name_for(const std::string& task_id) const;
  /// Returns this machine's address in it.
  std::string ensure(const std::string& network, bool is_private) const;
  void delete_unused(const std::string& spared);

  const DockerDriver& docker_;
  bool has_firewall_;
  std::mutex mutex_;
  /// By allocation. Docker itself knows only of those that have started.
  std::map<std::string, std::string> joined_;
};

}  // namespace tbhub::agent
