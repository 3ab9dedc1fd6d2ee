#pragma once

// Private to this library.

#include "common/http/asio.hpp"

#include <boost/asio/buffer.hpp>
#include <boost/asio/socket_base.hpp>
#include <boost/asio/ssl/context.hpp>

#include <optional>

#include "common/http/openssl.hpp"

namespace tbhub::http {

/// OpenSSL directly on a non-blocking socket. Asio's own stream copies each byte twice more, which shows in
/// the proxy's benchmarks. No call waits: a call that cannot finish sets `awaits`, and must be repeated.
class Tls {
 public:
  struct Result {
    /// The error is `eof` also if the peer has closed without a close_notify alert, as many do.
    ErrorCode error;
    std::size_t bytes = 0;
    /// If set, nothing is done until the socket is ready in this way.
    std::optional<asio::socket_base::wait_type> awaits;
    /// A read has taken all that had arrived.
    bool is_drained = false;
  };

  Tls(asio::ssl::context& context, int socket, bool is_server);
  Tls(const Tls&) = delete;

  [[nodiscard]] SSL* session() const { return session_.get(); }
  Result handshake();
  /// Sends close_notify, and does not wait for the peer's.
  Result shutdown();
  /// Reads as many records as have arrived.
  Result read(asio::mutable_buffer room);

  /// Small parts are joined into one record. After a wait, the same bytes must be offered again.
  template <class Buffers>
  Result write(const Buffers& parts) {
    for (auto part = asio::buffer_sequence_begin(parts); part != asio::buffer_sequence_end(parts); ++part) {
      const asio::const_buffer first = *part;
      if (first.size() >= kRecordBytes) return write_records(first);
      if (first.size() > 0) break;
    }
    std::array<char, kRecordBytes> joined;
    return write_records(asio::buffer(joined, asio::buffer_copy(asio::buffer(joined), parts)));
  }

 private:
  static constexpr std::size_t kRecordBytes = std::size_t{16} * 1024;

  Result write_records(asio::const_buffer bytes);
  template <class Call>
  Result result_of(const Call& call);

  int socket_;
  Owned<SSL> session_;
  /// An error that is held back until the bytes that were read before it have been returned.
  ErrorCode read_error_;
};

}  // namespace tbhub::http
