#pragma once

#include "common/base/worker_pool.hpp"
#include "master/agents/refresher.hpp"
#include "master/auth/accounts.hpp"
#include "master/control/control.hpp"
#include "master/proxy/assets.hpp"

namespace tbhub::master {

/// Decides what becomes of a request for `/proxy/ID/...`. It reads only memory, so open boards
/// outlive a database outage.
class Proxy {
 public:
  Proxy(Control& control, const Accounts& accounts, const Policy& policy, Refresher& refresher,
        Assets& assets)
      : control_(control), accounts_(accounts), policy_(policy), refresher_(refresher), assets_(assets) {}

  static bool serves(std::string_view path);
  http::Action route(http::Request& request);

 private:
  http::Action route_to_board(http::Request& request);
  http::Action route_to_running(const BoardView& board, std::string_view inner, http::Request& request);
  http::Relay relay_page(const BoardView& board, http::Request& request);
  http::Action route_asset(const BoardView& board, const Assets::Key& key, http::Request& request);
  /// Runs `finish` on a worker, as it hashes or compresses.
  http::Capture capture(std::size_t max_bytes, std::function<http::Response(http::Response)> finish);
  [[nodiscard]] http::Action wait_for(const BoardPtr& board, std::string_view inner,
                                      const http::Request& request) const;

  Control& control_;
  const Accounts& accounts_;
  const Policy& policy_;
  Refresher& refresher_;
  Assets& assets_;
  /// Its count of users is that of the files on their way into `assets_`.
  std::shared_ptr<int> asset_slots_ = std::make_shared<int>();
  WorkerPool workers_{2, 256};
};

}  // namespace tbhub::master
