#pragma once

#include <map>

#include "agent/drivers/docker/engine.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// The Docker networks of an agent's jobs. Jobs of one rank share a bridge on which they cannot reach each
/// other, as making one takes long and Docker has few address ranges. Any other job has its own network.
class JobNetworks {
 public:
  struct Membership {
    std::string network;
    /// `NAME:ADDRESS` pairs for the container's `/etc/hosts`.
    Strings hosts;
  };

  /// `labels` returns those that mark this agent's networks.
  JobNetworks(const DockerEngine& docker, std::function<Json()> labels);
  JobNetworks(const JobNetworks&) = delete;
  /// Deletes the networks that are not in use.
  ~JobNetworks();

  [[nodiscard]] bool has_firewall() const { return has_firewall_; }
  Membership join(const Container& container);
  /// Call it once the container has gone.
  void leave(const std::string& allocation_id);

 private:
  [[nodiscard]] std::string name_for(const std::string& task_id) const;
  /// Returns this machine's address in the network.
  std::string ensure(const std::string& network, bool is_private) const;
  void delete_unused(const std::string& spared) REQUIRES(mutex_);

  const DockerEngine& docker_;
  std::function<Json()> labels_;
  bool has_firewall_;
  Mutex mutex_;
  /// The network of each allocation. Docker itself knows only of the containers that have started.
  std::map<std::string, std::string> joined_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
