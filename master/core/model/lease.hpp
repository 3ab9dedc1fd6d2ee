#pragma once

#include <string>

#include "common/base/fields.hpp"
#include "common/base/time.hpp"

namespace tbhub::master {

/// A leader writes at least this often, and one that has not for the whole time has lost its place.
constexpr Duration kBeatInterval = 1s;
constexpr Duration kLeaseTime = 5s;

/// How other masters reach one.
struct Peer {
  std::string host;
  int port = 0;
  /// Of its certificate. Empty without TLS.
  std::string fingerprint;
  /// Tells it that a request comes from a master.
  std::string secret;

  bool operator==(const Peer&) const = default;
};
TBHUB_FIELDS(Peer, host, port, fingerprint, secret)

/// Who leads. Every write of the scheduler's is refused unless it names the epoch.
struct Lease {
  std::int64_t epoch = 0;
  /// Counts those writes.
  std::int64_t beat = 0;
  /// Whether the holder's connection to the database is still open.
  bool is_held = false;
  Peer holder;
};

}  // namespace tbhub::master
