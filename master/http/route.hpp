#pragma once

#include "master/http/call.hpp"

namespace tbhub::master {

/// Who may call a route.
enum class Access : std::uint8_t {
  Open,
  Agent,
  /// Anybody who is logged in.
  User,
  // The next three need that role on what the request names. A manager is a workspace's admin.
  Viewer,
  Editor,
  Manager,
  Admin,
};

/// The threads on which a handler runs. Each kind of slow or plentiful work has its own, and so delays no
/// other.
enum class Lane : std::uint8_t {
  /// The I/O thread. The handler must be quick, and never block.
  Inline,
  /// The general workers.
  Worker,
  /// The general workers. With `follow=true`, the answer is sent again whenever it changes.
  Live,
  /// For handlers that wait for an agent's answer.
  AskAgent,
  /// For a training script's reports. Those of one trial run one at a time, and wait where other calls would
  /// be refused.
  Report,
  /// For a training script's first calls, which run in `AskAgent` but wait as reports do.
  Registration,
  /// For the batches of uploads, which wait for an agent and its storage.
  Upload,
  /// For probes, which must be answered however busy the master is.
  Health,
  /// For handlers that hash a password.
  Password,
  /// For handlers that wait for the identity provider.
  SignOn,
};

/// Whether a standby sends a request again when the leader is lost before it has answered.
enum class Failover : std::uint8_t {
  /// A second run could do harm, so the client gets a 503 and decides.
  Fail,
  /// Two runs have the effect of one.
  Retry,
  /// The handler recognises a repeat by its `Idempotency-Key`, which the standby adds if there is none.
  RetryWithKey,
};

struct Route {
  std::string_view method;
  /// Holds at most two `{name}` besides `{project}` and `{location}`. Each matches one segment, but `{path}`
  /// matches several.
  std::string_view pattern;
  Access access;
  Lane lane;
  Failover failover;
  /// Open routes have a smaller limit of their own.
  std::size_t max_body_bytes = 2 * kMiB;
};

using Handler = std::function<http::Response(const Call&)>;

/// A route whose handler has been given its services.
struct BoundRoute : Route {
  Handler handler;
};

/// One row of a feature's table of routes. `docs/openapi.yaml` must describe it, which a unit test checks.
template <class Services>
struct RouteRow {
  RouteRow(Route given, http::Response (*handler)(const Services&, const Call&))
      : route(given), with_services_(handler) {}
  RouteRow(Route given, http::Response (*handler)(const Call&)) : route(given), plain_(handler) {}

  /// The services must outlive the result.
  [[nodiscard]] BoundRoute bound_to(const Services& services) const {
    if (plain_ != nullptr) return {route, plain_};
    return {route,
            [handler = with_services_, &services](const Call& call) { return handler(services, call); }};
  }

  Route route;

 private:
  http::Response (*with_services_)(const Services&, const Call&) = nullptr;
  http::Response (*plain_)(const Call&) = nullptr;
};

template <class Services>
using RouteTable = std::vector<RouteRow<Services>>;

template <class Services>
RouteTable<Services> joined(std::initializer_list<RouteTable<Services>> tables) {
  RouteTable<Services> all;
  for (const RouteTable<Services>& table : tables) all.insert(all.end(), table.begin(), table.end());
  return all;
}

}  // namespace tbhub::master
