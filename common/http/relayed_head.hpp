#pragma once

// Private to this library: which headers a relay passes on.

#include "common/http/server.hpp"
#include "common/http/wire.hpp"

namespace tbhub::http {

/// The first value, or nothing.
std::string_view header_of(const ResponseParser& response, std::string_view name);

/// The whole head for the upstream.
std::string relayed_head(const Request& request, const RequestParser& parser, const Relay& plan,
                         bool upgrade);
/// The head for the client, which `finish_head` ends.
std::string relayed_head(const ResponseParser& response, const Relay& plan, bool chunked);
/// The headers of a response that is captured.
Headers relayed_headers(const ResponseParser& response, const Relay& plan);

}  // namespace tbhub::http
