#pragma once

#include <thread>

#include "common/http/server.hpp"
#include "master/core/control/leader_state.hpp"
#include "master/http/route.hpp"

namespace tbhub::master {

/// Takes a standby's requests to the leader, and holds them while the leader is being replaced.
class Forwarder {
 public:
  Forwarder(const LeaderState& leader_state, std::string own_secret);

  // The leader calls these.

  /// Gives a forwarded request its client's address. Returns false if this master is not the leader that the
  /// request was meant for.
  bool receive(http::Request& request) const;
  /// Marks a refusal that is due to losing the lead, so that a standby tries the next leader.
  [[nodiscard]] http::Response marked(http::Response response) const;

  // A standby calls these.

  /// Whether this master's memory is as current as anything that it could reach.
  [[nodiscard]] bool may_serve_directly() const { return leader_state_.has_database() || !reaches_leader_; }
  /// Returns nothing if there is no leader to wait for, and this master must do what it can alone.
  std::optional<http::Action> route(http::Request& request, Failover failover) const;
  /// Whether a leader has gone on leading for a while, but cannot be reached from here.
  [[nodiscard]] bool is_leader_unreachable() const { return is_leader_unreachable_; }
  /// After this call, requests wait only briefly for a leader.
  void note_resigned() { resigned_at_ = now(); }
  /// Works only before `receive`, which removes the header.
  static bool is_from_peer(const http::Request& request);

 private:
  [[nodiscard]] http::Relay relay_to(const std::shared_ptr<const Peer>& leader, http::Request& request,
                                     Failover failover) const;
  void watch_leader(const std::stop_token& stop);

  const LeaderState& leader_state_;
  std::string secret_;
  std::atomic<bool> reaches_leader_ = false;
  std::atomic<bool> is_leader_unreachable_ = false;
  std::atomic<Time> resigned_at_ = Time::max();
  std::jthread watcher_;
};

}  // namespace tbhub::master
