#pragma once

#include "master/cluster/refresher.hpp"
#include "master/core/control/control.hpp"
#include "master/http/user_load.hpp"
#include "master/proxy/assets.hpp"
#include "master/proxy/board_auth.hpp"
#include "master/proxy/frames.hpp"

namespace tbhub::master {

/// Decides what becomes of a request for a board. The proxy reads only memory, so open boards outlive a
/// database outage.
class Proxy {
 public:
  Proxy(Control& control, BoardAuth& board_auth, const Site& site, const LivePolicy& policy,
        Refresher& refresher, Assets& assets, UserLoad& load)
      : control_(control),
        board_auth_(board_auth),
        site_(site),
        policy_(policy),
        refresher_(refresher),
        assets_(assets),
        load_(load) {}

  /// Whether a path at the master's own host belongs to the proxy.
  static bool serves(std::string_view path);
  http::Action route_at_master(http::Request& request);
  http::Action route_at_own_host(http::Request& request, const std::string& board_id);
  /// In a standby, returns the relay for a plain request to a running board. Returns nothing for any other
  /// request, or for one that this master would refuse, and the leader answers those. `board_id` is set at a
  /// board's own host.
  std::optional<http::Relay> route_directly(http::Request& request, const std::string& board_id) const;

 private:
  /// Throws if the visitor has too many requests under way.
  void count_request(const Visit& visit, http::Request& request) const;
  http::Action route_embedded(http::Request& request);
  http::Action route_to_runs(const Visit& visit, http::Request& request);
  http::Action route_to_board(const Visit& visit, http::Request& request);
  http::Action route_to_running(const Visit& visit, std::string_view inner, http::Request& request);
  [[nodiscard]] http::Relay relay_to(const Visit& visit, const http::Request& request) const;
  http::Relay relay_page(const Visit& visit, const http::Request& request);
  http::Action route_asset(const Visit& visit, const Assets::Key& key, http::Request& request);
  /// Returns the origin of the shared scripts and fonts, or nothing if that is the page's own.
  [[nodiscard]] std::string asset_origin(const Visit& visit, const http::Request& request) const;
  /// Buffers the response, and runs `finish` on a worker, because `finish` hashes or compresses.
  http::Buffering buffer_response(const Visit& visit, std::size_t max_bytes,
                                  std::function<http::Response(http::Response)> finish);
  [[nodiscard]] bool has_ended(const Board& board) const;
  [[nodiscard]] http::Response ended(const Visit& visit, const http::Request& request) const;
  void wake(const Visit& visit, const http::Request& request);
  [[nodiscard]] http::Action wait_for(const Visit& visit, std::string_view inner,
                                      const http::Request& request) const;

  Control& control_;
  BoardAuth& board_auth_;
  const Site& site_;
  const LivePolicy& policy_;
  Refresher& refresher_;
  Assets& assets_;
  UserLoad& load_;
  FrameRules frames_{site_};
  /// A board's own host sends these, so that no other page may frame what it serves, or load that as a script
  /// or an image.
  http::Headers isolating_headers_{{"Cross-Origin-Resource-Policy", "same-origin"},
                                   {"Content-Security-Policy", "frame-ancestors 'self'"}};
  /// A data server has parsed users' files, so nothing that it sends may run as a page of the master's
  /// origin.
  http::Headers data_headers_{{"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Content-Security-Policy", "default-src 'none'; sandbox allow-downloads"}};
  /// The use count of this pointer is the number of files on their way into `assets_`.
  std::shared_ptr<int> asset_slots_ = std::make_shared<int>();
  WorkerPool workers_{2, 256};
};

}  // namespace tbhub::master
