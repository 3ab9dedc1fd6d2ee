#pragma once

// Private to this library: which headers a relay passes on.

#include "common/http/server.hpp"
#include "common/http/wire.hpp"

namespace tbhub::http {

/// Returns the first value, or an empty text.
std::string_view header_of(const ResponseParser& response, std::string_view name);

/// Returns the whole head for the upstream.
std::string relayed_head(const Request& request, const RequestParser& parser, const Relay& plan,
                         bool upgrade);
/// Returns the head for the client, which `finish_head` ends.
std::string relayed_head(const ResponseParser& response, const Relay& plan, bool chunked);
/// Returns the headers for a buffered response.
Headers relayed_headers(const ResponseParser& response, const Relay& plan);

}  // namespace tbhub::http
