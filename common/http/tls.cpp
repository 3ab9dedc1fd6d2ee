#include "common/http/tls.hpp"

#include <openssl/err.h>

#include <boost/asio/ssl/error.hpp>

namespace tbhub::http {

Tls::Tls(asio::ssl::context& context, int socket, bool is_server)
    : session_(SSL_new(context.native_handle()), SSL_free) {
  if (!session_ || SSL_set_fd(session(), socket) != 1) throw std::bad_alloc();
  SSL_set_mode(session(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // A server may have thousands of idle connections. A client has a few busy ones, which keep their buffers.
  if (is_server) SSL_set_mode(session(), SSL_MODE_RELEASE_BUFFERS);
  SSL_set_options(session(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  SSL_set_read_ahead(session(), 1);
  is_server ? SSL_set_accept_state(session()) : SSL_set_connect_state(session());
}

template <class Call>
Tls::Result Tls::result_of(const Call& call) {
  // OpenSSL would take what others have left in the thread's queue of errors for this call's.
  if (ERR_peek_error() != 0) ERR_clear_error();
  const int code = call();
  if (code > 0) return {};
  const int cause = errno;
  const int kind = SSL_get_error(session(), code);
  if (kind == SSL_ERROR_WANT_READ) return {.awaits = asio::socket_base::wait_read};
  if (kind == SSL_ERROR_WANT_WRITE) return {.awaits = asio::socket_base::wait_write};
  const auto reason = static_cast<int>(ERR_peek_last_error());
  ERR_clear_error();
  if (kind == SSL_ERROR_SSL) return {{reason, asio::error::get_ssl_category()}};
  if (kind == SSL_ERROR_SYSCALL && cause != 0) return {{cause, asio::error::get_system_category()}};
  return {asio::error::eof};
}

Tls::Result Tls::shake_hands() {
  return result_of([&] { return SSL_do_handshake(session()); });
}

Tls::Result Tls::say_goodbye() {
  // As if the peer had answered already, so that this only writes.
  SSL_set_shutdown(session(), SSL_get_shutdown(session()) | SSL_RECEIVED_SHUTDOWN);
  return result_of([&] { return SSL_shutdown(session()); });
}

Tls::Result Tls::read(asio::mutable_buffer room) {
  std::size_t total = 0;
  while (!read_error_ && total < room.size()) {
    std::size_t count = 0;
    const Result step =
        result_of([&] { return SSL_read_ex(session(), (room + total).data(), room.size() - total, &count); });
    if (step.awaits) return total == 0 ? step : Result{.bytes = total, .is_drained = true};
    read_error_ = step.error;
    total += count;
    // After a short record, it is not worth a system call to look for more.
    if (!read_error_ && total < room.size() && count < kRecordBytes / 2 && SSL_has_pending(session()) == 0)
      return {.bytes = total, .is_drained = true};
  }
  return total == 0 ? Result{read_error_} : Result{.bytes = total};
}

Tls::Result Tls::write_records(asio::const_buffer bytes) {
  std::size_t total = 0;
  while (total < bytes.size()) {
    // The next call joins a short rest to what follows it.
    if (total > 0 && bytes.size() - total < kRecordBytes) break;
    std::size_t count = 0;
    const Result step = result_of([&] {
      return SSL_write_ex(session(), (bytes + total).data(), std::min(bytes.size() - total, kRecordBytes),
                          &count);
    });
    if (step.awaits || step.error) return total == 0 ? step : Result{.bytes = total};
    total += count;
  }
  return {.bytes = total};
}

}  // namespace tbhub::http
