#include "common/http/tls.hpp"

#include <openssl/err.h>

#include <boost/asio/ssl/error.hpp>

namespace tbhub::http {
namespace {

int socket_of(BIO* transport) { return *static_cast<const int*>(BIO_get_data(transport)); }

int send_bytes(BIO* transport, const char* bytes, int size) {
  const ssize_t count = send(socket_of(transport), bytes, static_cast<std::size_t>(size), MSG_NOSIGNAL);
  BIO_clear_retry_flags(transport);
  if (count < 0 && errno == EAGAIN) BIO_set_retry_write(transport);
  return static_cast<int>(count);
}

int receive_bytes(BIO* transport, char* room, int size) {
  const ssize_t count = recv(socket_of(transport), room, static_cast<std::size_t>(size), 0);
  BIO_clear_retry_flags(transport);
  if (count < 0 && errno == EAGAIN) BIO_set_retry_read(transport);
  if (count == 0) BIO_set_flags(transport, BIO_FLAGS_IN_EOF);
  return static_cast<int>(count);
}

long answer_control(BIO* transport, int command, long /*number*/, void* /*pointer*/) {
  const bool is_at_end = command == BIO_CTRL_EOF && BIO_test_flags(transport, BIO_FLAGS_IN_EOF) != 0;
  return is_at_end || command == BIO_CTRL_FLUSH ? 1 : 0;
}

/// OpenSSL's own transport calls `write`, which raises SIGPIPE if the peer has gone, and is slower than
/// `send`.
const BIO_METHOD* socket_transport() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "socket without signals");
    if (made == nullptr) throw std::bad_alloc();
    BIO_meth_set_write(made, send_bytes);
    BIO_meth_set_read(made, receive_bytes);
    BIO_meth_set_ctrl(made, answer_control);
    return made;
  }();
  return method;
}

}  // namespace

Tls::Tls(asio::ssl::context& context, int socket, bool is_server)
    : socket_(socket), session_(SSL_new(context.native_handle()), SSL_free) {
  BIO* transport = session_ ? BIO_new(socket_transport()) : nullptr;
  if (transport == nullptr) throw std::bad_alloc();
  BIO_set_data(transport, &socket_);
  SSL_set_bio(session(), transport, transport);
  SSL_set_mode(session(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // A server may have thousands of idle connections. A client has a few busy ones, which keep their buffers.
  if (is_server) SSL_set_mode(session(), SSL_MODE_RELEASE_BUFFERS);
  SSL_set_options(session(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  SSL_set_read_ahead(session(), 1);
  is_server ? SSL_set_accept_state(session()) : SSL_set_connect_state(session());
}

template <class Call>
Tls::Result Tls::result_of(const Call& call) {
  // OpenSSL would mistake older entries in the thread's error queue for errors of this call.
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

Tls::Result Tls::handshake() {
  return result_of([&] { return SSL_do_handshake(session()); });
}

Tls::Result Tls::shutdown() {
  // Marking the peer's alert as received makes `SSL_shutdown` only write.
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
