#pragma once

#include "common/base/worker_pool.hpp"
#include "master/accounts/auth/credential_registry.hpp"
#include "master/http/site.hpp"
#include "master/proxy/visit.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master {

/// These paths lie within a board, both at the master and at the board's own host.
constexpr std::string_view kEntrancePath = "/_tbhub/enter";
constexpr std::string_view kOwnStaticPath = "/_tbhub/static/";

/// Decides who may see a board, and hands browsers from the master's origin to the board's own.
class BoardAuth {
 public:
  BoardAuth(const Site& site, CredentialRegistry& credentials, const Directory& directory)
      : site_(site), credentials_(credentials), directory_(directory) {}

  /// These admit a request for `/proxy/ID/...` or a `RunsPath`, and one for the host with that ID. Both throw
  /// unless the caller may see the board.
  [[nodiscard]] Visit admit_at_master(const http::Request& request) const;
  [[nodiscard]] Visit admit_at_own_host(const http::Request& request, const std::string& board_id) const;
  struct Embedded {
    Visit visit;
    /// Only the operator's `frame_ancestors` may frame the board's page.
    bool is_for_listed_ancestors = false;
  };
  /// Admits a request under `kEmbedPrefix` by the ticket in its path, and never by a cookie.
  [[nodiscard]] Embedded admit_embedded(const http::Request& request) const;
  /// Redirects a frame that came with a cookie to the board's path under `kEmbedPrefix`, where that does not
  /// follow it.
  http::Handle hand_over_to_frame(const Visit& visit);
  /// Returns a permit that holds for as long as the same caller would be admitted again.
  [[nodiscard]] http::Permit permit_for(const Visit& visit) const;

  /// Whether this request to the master must not get the board's content there.
  [[nodiscard]] bool belongs_at_own_host(const Visit& visit, const http::Request& request) const;
  /// Redirects the browser to the board's own host, with a ticket.
  http::Handle hand_over(const Visit& visit, const http::Request& request);
  /// Exchanges the ticket from `hand_over` for a pass for the board.
  http::Handle receive(const std::string& board_id);
  /// Redirects a browser that came to a board's host without a pass to the master.
  [[nodiscard]] http::Response send_for_ticket(const http::Request& request,
                                               const std::string& board_id) const;

  [[nodiscard]] web::Place place_of(const http::Request& request, std::string_view prefix) const;
  /// Finishes the hand-overs under way.
  void stop() { workers_.stop(); }

 private:
  /// Runs work that needs the database. Boards take turns, and a failure becomes a page.
  http::Handle on_worker(std::string prefix, const std::string& board_id,
                         std::function<http::Response(const http::Request&)> work);

  const Site& site_;
  CredentialRegistry& credentials_;
  const Directory& directory_;
  WorkerPool workers_{4, 1024};
};

}  // namespace tbhub::master
