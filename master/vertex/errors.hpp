#pragma once

#include "common/http/message.hpp"

namespace tbhub::master::vertex {

/// In Google's shape.
http::Response error_response(const Error& error);

}  // namespace tbhub::master::vertex
