#pragma once

#include "master/api/call.hpp"

namespace tbhub::master::api {

enum class Access : std::uint8_t { Open, Agent, User, Admin };

/// Where a handler runs.
enum class Lane : std::uint8_t {
  /// On the I/O thread: it must be quick, and never block.
  Inline,
  Worker,
  /// On threads of their own, so that a flood of logins delays nothing else.
  Password,
};

struct Route {
  std::string_view method;
  /// With at most one `{name}`, which matches one segment. `{path}` matches several.
  std::string_view pattern;
  Access access;
  Lane lane;
  http::Response (*handler)(const Call&);
  /// For the routes that need a login.
  std::size_t max_body_bytes = 2 * kMiB;
};

/// Every route but the proxy's and the agents' link. `docs/openapi.yaml` describes each.
const std::vector<Route>& routes();

}  // namespace tbhub::master::api
