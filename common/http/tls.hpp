#pragma once

// Private to this library.

#include "common/http/asio.hpp"

#include <boost/asio/buffer.hpp>
#include <boost/asio/socket_base.hpp>
#include <boost/asio/ssl/context.hpp>

#include <optional>

#include "common/http/openssl.hpp"

namespace tbhub::http {

/// OpenSSL straight on a socket that does not block. Asio's own stream copies each byte twice more, which
/// shows in the proxy's figures. No call waits, and one that must is to be made again.
class Tls {
 public:
  struct Result {
    /// `eof` also if the peer has left without a goodbye, as many do.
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
  Result shake_hands();
  /// It does not wait for the peer's.
  Result say_goodbye();
  /// As many records as have arrived.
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
  /// What has ended a read that had bytes to return first.
  ErrorCode read_error_;
};

}  // namespace tbhub::http
