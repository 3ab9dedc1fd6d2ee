#pragma once

// Private to this library.

#include "common/http/asio.hpp"

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>

#include "common/base/time.hpp"
#include "common/http/url.hpp"

namespace tbhub::http {

using RawSocket = asio::basic_stream_socket<asio::generic::stream_protocol, Executor>;

constexpr std::size_t kTlsRecordBytes = std::size_t{16} * 1024;

/// A connection, with or without TLS, so that what is built on it is compiled once.
class Socket {
 public:
  using executor_type = Executor;  // NOLINT(readability-identifier-naming): Asio's name

  explicit Socket(const Executor& executor) : plain_(executor) {}
  explicit Socket(RawSocket accepted) : plain_(std::move(accepted)) {}

  Executor get_executor() { return plain_.get_executor(); }
  /// Bytes may go straight to it only without TLS.
  RawSocket& next_layer() { return tls_ ? tls_->next_layer() : plain_; }
  [[nodiscard]] bool has_tls() const { return tls_ != nullptr; }

  /// Closing the socket cancels either.
  Task<ErrorCode> connect(const Address& address);
  Task<ErrorCode> accept_tls(asio::ssl::context& context);
  /// Tells the peer that no more will be sent.
  Task<> finish();
  void cancel();
  /// A read under TLS ends with its record. This reads those that have arrived behind it, so that a relay can
  /// pass them on in one write. It never waits, and leaves any failure to the next read.
  std::size_t read_further_records(asio::mutable_buffer room);

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& buffers, Token&& token) {
    return asio::async_initiate<Token, void(ErrorCode, std::size_t)>(
        [this](auto handler, const Buffers& into) {
          tls_ ? tls_->async_read_some(into, std::move(handler))
               : plain_.async_read_some(into, std::move(handler));
        },
        token, buffers);
  }

  template <class Buffers, class Token>
  auto async_write_some(const Buffers& buffers, Token&& token) {
    return asio::async_initiate<Token, void(ErrorCode, std::size_t)>(
        [this](auto handler, const Buffers& from) {
          tls_ ? tls_->async_write_some(from, std::move(handler))
               : plain_.async_write_some(from, std::move(handler));
        },
        token, buffers);
  }

 private:
  friend void close(Socket& socket);
  using Resolver = asio::ip::basic_resolver<asio::ip::tcp, Executor>;

  Task<ErrorCode> dial(const Address& address);
  Task<ErrorCode> connect_tls(const Address& address);

  RawSocket plain_;
  /// Once it is set, it holds the connection.
  std::unique_ptr<asio::ssl::stream<RawSocket>> tls_;
  /// Set while a name is looked up.
  std::shared_ptr<Resolver> resolver_;
};

void close(Socket& socket);
/// Whether the peer has closed its end. Does not block or consume anything.
bool has_hung_up(Socket& socket);
/// Many peers end a TLS connection without saying so first.
inline bool is_end_of_stream(const ErrorCode& error) {
  return error == asio::error::eof || error == asio::ssl::error::stream_truncated;
}
/// Throws what a client's caller is told of a connection's failure.
[[noreturn]] void throw_unreachable(const Address& address, const ErrorCode& error);

/// Closes the socket when the time is up, unless it has been destroyed by then.
class Deadline {
 public:
  Deadline(Socket& socket, Duration limit);

 private:
  std::shared_ptr<Timer> timer_;
};

}  // namespace tbhub::http
