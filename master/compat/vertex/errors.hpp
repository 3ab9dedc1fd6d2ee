#pragma once

#include "common/http/message.hpp"

namespace tbhub::master::vertex {

/// Returns the error in Google's shape.
http::Response error_response(const Error& error);

/// Whether the path lies in Vertex AI's API, whether or not tbhub has the route.
bool is_api_path(std::string_view path);
Error missing_route(const http::Request& request);

}  // namespace tbhub::master::vertex
