#pragma once

#include "master/agents/refresher.hpp"
#include "master/auth/accounts.hpp"
#include "master/control/control.hpp"

namespace tbhub::master {

/// Decides what becomes of a request for `/proxy/ID/...`. It reads only memory, so open boards
/// outlive a database outage.
class Proxy {
 public:
  Proxy(Control& control, const Accounts& accounts, const Policy& policy, Refresher& refresher)
      : control_(control), accounts_(accounts), policy_(policy), refresher_(refresher) {}

  static bool serves(std::string_view path);
  http::Action route(http::Request& request) const;

 private:
  http::Action route_to_board(http::Request& request) const;
  [[nodiscard]] http::Action wait_for(const BoardPtr& board, const http::Request& request) const;

  Control& control_;
  const Accounts& accounts_;
  const Policy& policy_;
  Refresher& refresher_;
};

}  // namespace tbhub::master
