#pragma once

#include "common/http/message.hpp"

namespace tbhub::master {

/// Throws an error that says what tbhub has of Determined's API, if the path lies in that API or its web UI.
void explain_missing_determined_route(const http::Request& request);

}  // namespace tbhub::master
