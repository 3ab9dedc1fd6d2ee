#pragma once

// Private to this library.

#include "common/http/message.hpp"
#include "common/http/socket.hpp"

namespace tbhub::http {

/// Beast's WebSocket behind plain functions, because its templates are slow to compile. One read and one
/// write may be under way at a time.
class WebSocket {
 public:
  struct Options {
    bool is_binary = false;
    std::size_t max_message_bytes = 0;
    /// A ping goes out after half of this time, and a read fails after all of it.
    std::optional<Duration> silence_timeout;
  };

  WebSocket(Socket socket, const Options& options);
  WebSocket(const WebSocket&) = delete;
  ~WebSocket();

  Socket& socket();
  Coroutine<ErrorCode> accept(const Request& request);
  /// Throws if the server cannot be reached. A refusal is thrown as the server's own error.
  Coroutine<> dial(const Address& address, const Request& request);
  /// `message` is valid until the next read.
  Coroutine<ErrorCode> read(std::string_view& message);
  Coroutine<ErrorCode> write(std::string_view message);

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace tbhub::http
