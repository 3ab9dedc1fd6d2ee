#pragma once

#include "common/http/server.hpp"
#include "master/config/site.hpp"

namespace tbhub::master {

/// The headers that say who may frame a board, and what it can do there.
///
/// A board under `kEmbedPrefix` is sandboxed by its own responses. It therefore has an origin that equals no
/// other, and cannot use a session that the browser has at the master. Its own requests then cross origins,
/// and the ticket in their path is all that admits them.
class FrameRules {
 public:
  explicit FrameRules(const SiteConfig& site);

  /// These are for a board at the master's origin, outside `kEmbedPrefix`.
  [[nodiscard]] const http::Headers& unframed() const { return unframed_; }
  /// Gives whatever the action answers the headers of an embedded board.
  [[nodiscard]] http::Action embedded(http::Action action, bool is_for_listed_ancestors) const;
  [[nodiscard]] http::Response answer_preflight(const http::Request& request) const;

 private:
  http::Headers unframed_{{"Content-Security-Policy", "frame-ancestors 'self'"}};
  http::Headers for_anybody_;
  http::Headers for_listed_;
};

}  // namespace tbhub::master
