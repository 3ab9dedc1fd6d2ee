#pragma once

#include "master/cluster/authority.hpp"
#include "master/config/config.hpp"
#include "master/http/dispatcher.hpp"
#include "master/proxy/forwarder.hpp"
#include "master/proxy/proxy.hpp"

namespace tbhub::master {

/// The first stop of every request. It picks the proxy, the API, an agent's link or, in a standby, the
/// leader.
class Router {
 public:
  Router(const Config& config, const Site& site, const LeaderState& leader_state, const Authority& authority,
         Links& links, Forwarder& forwarder, Proxy& proxy, Dispatcher& dispatcher);

  http::Action answer(http::Request& request);

 private:
  /// Answers a request that came through an agent's tunnel.
  http::Action answer_agent(http::Request& request);
  http::Action route(http::Request& request);
  /// Answers a request to the master's own host that is not for a board.
  http::Action route_to_master(http::Request& request);

  const Config& config_;
  const Site& site_;
  const LeaderState& leader_state_;
  const Authority& authority_;
  Links& links_;
  Forwarder& forwarder_;
  Proxy& proxy_;
  Dispatcher& dispatcher_;
};

}  // namespace tbhub::master
