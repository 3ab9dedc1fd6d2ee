#pragma once

#include "master/api/call.hpp"

namespace tbhub::master::api {

/// Who may call a route.
enum class Access : std::uint8_t {
  Open,
  Agent,
  /// Anybody who is logged in.
  User,
  // Those with that role on what the request names; a manager is a workspace's admin.
  Viewer,
  Editor,
  Manager,
  Admin,
};

/// Where a handler runs.
enum class Lane : std::uint8_t {
  /// On the I/O thread: it must be quick, and never block.
  Inline,
  Worker,
  /// The same, and with `follow=true` the answer is sent again whenever it changes.
  Live,
  /// On threads of their own, as they wait for an agent's answer.
  Asking,
  /// The same, for what a training script tells of its trial. Those of one trial run one at a time, and wait
  /// where others would be refused.
  Report,
  /// With those that ask, for a training script's first calls, which wait as its reports do.
  Registration,
  /// On threads of their own, so that probes are answered however busy the others are.
  Health,
  /// The same, so that a flood of logins delays nothing else.
  Password,
  /// The same, for a slow identity provider.
  SignOn,
};

struct Route {
  std::string_view method;
  /// With at most two `{name}` besides `{project}` and `{location}`, which match one segment each. `{path}`
  /// matches several.
  std::string_view pattern;
  Access access;
  Lane lane;
  http::Response (*handler)(const Call&);
  /// For the routes that need a login.
  std::size_t max_body_bytes = 2 * kMiB;
};

/// Every route but the proxy's and those by which agents connect. `docs/openapi.yaml` describes each.
const std::vector<Route>& routes();

}  // namespace tbhub::master::api
