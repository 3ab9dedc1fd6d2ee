#pragma once

#include "master/core/model/policy.hpp"
#include "master/proxy/visit.hpp"
#include "master/web/pages.hpp"

/// What the master adds for a person who has a board open. A guest is told nothing of paths or agents.
namespace tbhub::master {

/// The tags that bring `board.js` into a board's page.
std::string viewer_tags(const Visit& visit, const Policy& policy, const web::Place& place);

struct PageAdditions {
  std::string tags;
  /// Where the page's scripts and fonts come from, if not from its own origin.
  std::string asset_origin;
  bool compress = false;
};
/// Adds to TensorBoard's page. A response that is not plain HTML stays as it is.
http::Response with_additions(http::Response page, const PageAdditions& additions);

/// Puts the board's name and sources into TensorBoard's reply, in place of the agent's own path. Any other
/// reply stays as it is.
http::Response with_name_and_sources(http::Response reply, const Visit& visit);

/// Describes what a board that does not run is waiting for.
std::string progress_of(const Visit& visit);
/// The answer to a heartbeat.
http::Response heartbeat_reply(const Visit& visit, bool running, const Policy& policy);

}  // namespace tbhub::master
