#pragma once

// Private to this library.

#include <stop_token>

#include "common/base/error.hpp"
#include "common/base/time.hpp"
#include "common/http/socket.hpp"

namespace tbhub::http {

/// Runs a task to its end on this thread and rethrows its failure. A stop request, or the end of a
/// limit other than zero, closes the socket under it.
void run_blocking(asio::io_context& io, Socket& socket, Task<> task, Duration limit,
                  const std::stop_token& stop);

Error unreachable(const Address& address, const ErrorCode& error);

}  // namespace tbhub::http
