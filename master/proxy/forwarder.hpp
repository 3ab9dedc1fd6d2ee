#pragma once

#include "common/http/server.hpp"
#include "master/control/standing.hpp"

namespace tbhub::master {

constexpr std::string_view kIdempotencyHeader = "Idempotency-Key";

/// Takes a follower's requests to the leader, and holds them while that is being replaced.
class Forwarder {
 public:
  Forwarder(const Standing& standing, std::string own_secret)
      : standing_(standing), secret_(std::move(own_secret)) {}

  /// Gives a forwarded request its client's address. False if it was meant for a leader that this is not.
  bool receive(http::Request& request) const;
  /// Nothing if there is no leader to wait for, and this master must do what it can alone.
  std::optional<http::Action> route(http::Request& request) const;
  /// From then on it waits only briefly for a leader.
  void note_resigned() { resigned_at_ = now(); }

 private:
  [[nodiscard]] http::Relay relay_to(const std::shared_ptr<const Peer>& leader, http::Request& request) const;

  const Standing& standing_;
  std::string secret_;
  std::atomic<Time> resigned_at_ = Time::max();
};

}  // namespace tbhub::master
