#pragma once

// Private to this library.

#include "common/http/asio.hpp"

#include <boost/asio/compose.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "common/base/time.hpp"
#include "common/http/next_input.hpp"
#include "common/http/tls.hpp"
#include "common/http/url.hpp"

namespace tbhub::http {

/// Like `kAwait`, without a coroutine frame of its own.
inline constexpr asio::as_tuple_t<asio::deferred_t> kAwaitInPlace{};

/// A connection, with or without TLS, so that what is built on it is compiled once.
class Socket {
 public:
  using executor_type = Executor;  // NOLINT(readability-identifier-naming): Asio's name

  using Parts = std::array<asio::const_buffer, 3>;

  explicit Socket(const Executor& executor) : plain_(executor) {}
  explicit Socket(RawSocket accepted) : plain_(std::move(accepted)) {}

  Executor get_executor() { return plain_.get_executor(); }
  /// Use the raw socket for reading and writing only on a connection without TLS.
  RawSocket& next_layer() { return plain_; }
  [[nodiscard]] bool has_tls() const { return tls_ != nullptr; }

  /// Closing the socket cancels `connect` and `accept_tls`.
  Coroutine<ErrorCode> connect(const Address& address);
  Coroutine<ErrorCode> accept_tls(asio::ssl::context& context);
  /// Tells the peer that no more will be sent.
  Coroutine<> finish();
  void cancel();
  /// Writes what the socket takes without waiting, and leaves any failure to the next write.
  std::size_t write_at_once(const Parts& parts);
  /// Reads what has arrived, which may be nothing.
  std::size_t read_at_once(asio::mutable_buffer room, ErrorCode& error);
  /// Await this before each `read_at_once`. The wait always lets the thread's other connections take their
  /// turn.
  auto until_readable() {
    return asio::async_initiate<decltype(kAwaitInPlace)&, void(ErrorCode)>(
        [this](auto handler) {
          if (awaits_ == RawSocket::wait_read) return next_input_.await(plain_, std::move(handler));
          if (awaits_) return plain_.async_wait(*awaits_, std::move(handler));
          asio::post(get_executor(),
                     [resume = std::move(handler)]() mutable { std::move(resume)(ErrorCode()); });
        },
        kAwaitInPlace);
  }
  /// Notes that the peer has yet to react to what was just sent, which saves a read that would find nothing.
  /// If the peer closed its end before the last read, that is noticed only when it rejects what was sent.
  void expect_silence() {
    if (was_read_short_) awaits_ = RawSocket::wait_read;
  }

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& buffers, Token&& token) {
    return asio::async_initiate<Token, void(ErrorCode, std::size_t)>(
        [this](auto handler, const Buffers& into) {
          if (!tls_) return plain_.async_read_some(into, std::move(handler));
          const asio::mutable_buffer first = *asio::buffer_sequence_begin(into);
          retry_when_ready([first](Tls& tls) { return tls.read(first); }, std::move(handler));
        },
        token, buffers);
  }

  template <class Buffers, class Token>
  auto async_write_some(const Buffers& buffers, Token&& token) {
    return asio::async_initiate<Token, void(ErrorCode, std::size_t)>(
        [this](auto handler, const Buffers& from) {
          if (!tls_) return plain_.async_write_some(from, std::move(handler));
          retry_when_ready([from](Tls& tls) { return tls.write(from); }, std::move(handler));
        },
        token, buffers);
  }

 private:
  friend void close(Socket& socket);
  using Resolver = asio::ip::basic_resolver<asio::ip::tcp, Executor>;

  Coroutine<ErrorCode> dial(const Address& address);
  Coroutine<ErrorCode> connect_tls(const Address& address);

  Coroutine<ErrorCode> begin_tls(asio::ssl::context& context, std::string server_name, bool is_server);

  /// Repeats a step of TLS, whenever the socket is ready for it, until it is done.
  template <class Step, class Token>
  auto retry_when_ready(Step step, Token&& token) {
    return asio::async_compose<Token, void(ErrorCode, std::size_t)>(
        [this, step, has_waited = false, result = std::optional<Tls::Result>()](
            auto& self, ErrorCode error = {}) mutable {
          if (result) return self.complete(result->error, result->bytes);
          if (error) return self.complete(error, 0);
          // A closed socket's descriptor may have been reused by now.
          const Tls::Result tried =
              plain_.is_open() ? step(*tls_) : Tls::Result{asio::error::operation_aborted};
          if (tried.awaits) {
            has_waited = true;
            return plain_.async_wait(*tried.awaits, std::move(self));
          }
          if (has_waited) return self.complete(tried.error, tried.bytes);
          result = tried;
          asio::post(plain_.get_executor(), std::move(self));
        },
        token, plain_);
  }

  RawSocket plain_;
  NextInput next_input_{plain_.get_executor()};
  std::unique_ptr<Tls> tls_;
  /// The readiness that the last `read_at_once` found it must wait for.
  std::optional<RawSocket::wait_type> awaits_;
  bool was_read_short_ = false;
  /// The resolver exists only during a DNS lookup.
  std::shared_ptr<Resolver> resolver_;
};

void close(Socket& socket);
/// Whether the peer has closed its end. Does not block or consume anything.
bool has_hung_up(Socket& socket);
inline bool is_end_of_stream(const ErrorCode& error) { return error == asio::error::eof; }

/// Throws the `Error` that reports a connection's failure to a client's caller.
[[noreturn]] void throw_unreachable(const Address& address, const ErrorCode& error);

/// Closes the socket when the time is up, unless this object has been destroyed by then.
class Deadline {
 public:
  Deadline(Socket& socket, Duration limit);

 private:
  std::shared_ptr<Timer> timer_;
};

}  // namespace tbhub::http
