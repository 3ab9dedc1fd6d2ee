#pragma once

#include "common/http/message.hpp"
#include "master/model/policy.hpp"

/// What the master adds for a person who has a board open.
namespace tbhub::master {

/// The tags that bring `board.js` into a board's page.
std::string viewer_tags(const Board& board, const Policy& policy);
/// TensorBoard's page with those tags in it. What is no plain HTML stays as it is.
http::Response with_viewer_tags(http::Response page, std::string_view tags, bool compress);

/// The answer to a heartbeat.
http::Response standing_of(const Board& board, bool running, const Policy& policy);

}  // namespace tbhub::master
