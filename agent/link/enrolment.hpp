#pragma once

#include "common/base/files.hpp"
#include "common/base/mutex.hpp"
#include "common/http/client.hpp"

namespace tbhub::agent {

struct AgentIdentity {
  std::string agent_id;
  std::string pool;
  std::string token;
  std::string key;
};

/// Binds an agent to its cluster: it learns the cluster's authority once, and from then on trusts no other.
class Enrolment {
 public:
  /// Keeps the authority's certificate in the state directory.
  Enrolment(AgentIdentity identity, const Path& state_dir);

  /// Asks the master behind the tunnel, unless the authority is known. Sends no secret, and throws unless
  /// that master shows that it is of this agent's cluster.
  void complete(http::Address master, const std::stop_token& stop);
  /// Returns the authority's certificate as PEM, or nothing until it is known. Any thread may call it.
  [[nodiscard]] std::string authority() const;
  /// Returns the error for a master that is not under the authority.
  [[nodiscard]] Error other_cluster(const http::Address& master) const;

 private:
  void exchange_proofs(const http::Address& master, const std::stop_token& stop) const;

  AgentIdentity identity_;
  Path file_;
  mutable Mutex mutex_;
  std::string authority_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
