#pragma once

#include <string>

#include "common/base/fields.hpp"
#include "common/base/time.hpp"

namespace tbhub::master {

/// A leader writes at least once in each beat interval, and loses the lease if it has not for the lease time.
constexpr Duration kBeatInterval = 1s;
constexpr Duration kLeaseTime = 5s;

/// How other masters reach a master.
struct Peer {
  std::string host;
  int port = 0;
  /// The fingerprint of the master's certificate. Empty without TLS.
  std::string fingerprint;
  /// Proves to that master that a request comes from another master.
  std::string secret;

  bool operator==(const Peer&) const = default;
};
TBHUB_FIELDS(Peer, host, port, fingerprint, secret)

/// Who leads. Every write of the scheduler's is refused unless it names the epoch.
struct Lease {
  std::int64_t epoch = 0;
  /// Counts the leader's writes.
  std::int64_t beat = 0;
  /// Whether the holder's connection to the database is still open.
  bool is_held = false;
  Peer holder;
};

}  // namespace tbhub::master
