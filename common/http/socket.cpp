#include "common/http/socket.hpp"

#include <poll.h>
#include <boost/asio/local/stream_protocol.hpp>

#include "common/http/client.hpp"
#include "common/http/tunnel.hpp"
#include "common/http/verification.hpp"

namespace tbhub::http {
namespace {

using Tcp = asio::ip::tcp;

/// OpenSSL's reasons for not trusting a certificate.
class VerifyCategory final : public boost::system::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "certificate"; }
  [[nodiscard]] std::string message(int verify_result) const override {
    return describe_verify_result(verify_result);
  }
};

ErrorCode verify_error(int reason) {
  static const VerifyCategory category;
  return {reason, category};
}

/// This context accepts any certificate. `Verification` checks it after the handshake, before anything is
/// sent.
asio::ssl::context& client_context() {
  static asio::ssl::context context = [] {
    asio::ssl::context made(asio::ssl::context::tls_client);
    SSL_CTX_set_min_proto_version(made.native_handle(), TLS1_2_VERSION);
    return made;
  }();
  return context;
}

Coroutine<ErrorCode> connect_to(RawSocket& socket, Tcp::endpoint endpoint) {
  ErrorCode ignored;
  socket.close(ignored);
  auto [error] = co_await socket.async_connect(endpoint, kAwait);
  if (!error) socket.set_option(Tcp::no_delay(true), error);
  co_return error;
}

Tls::Result receive(int socket, asio::mutable_buffer room) {
  const ssize_t count = recv(socket, room.data(), room.size(), MSG_DONTWAIT);
  if (count > 0)
    return {.bytes = static_cast<std::size_t>(count), .is_drained = std::cmp_less(count, room.size())};
  if (count == 0) return {asio::error::eof};
  if (errno == EAGAIN) return {.awaits = RawSocket::wait_read};
  return {{errno, asio::error::get_system_category()}};
}

ssize_t send_parts(int socket, const Socket::Parts& parts) {
  constexpr int kFlags = MSG_DONTWAIT | MSG_NOSIGNAL;
  // Joining a short message costs less than the kernel's handling of its parts.
  if (std::array<char, 4 * kKiB> joined; asio::buffer_size(parts) <= joined.size())
    return send(socket, joined.data(), asio::buffer_copy(asio::buffer(joined), parts), kFlags);
  std::array<iovec, std::tuple_size_v<Socket::Parts>> vectors{};
  std::ranges::transform(parts, vectors.begin(), [](asio::const_buffer part) {
    return iovec{const_cast<void*>(part.data()), part.size()};
  });
  const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = vectors.size()};
  return sendmsg(socket, &message, kFlags);
}

}  // namespace

Coroutine<ErrorCode> Socket::connect(const Address& address) {
  tls_.reset();
  awaits_.reset();
  was_read_short_ = false;
  ErrorCode error = co_await dial(address);
  if (!error && address.tls) error = co_await connect_tls(address);
  co_return error;
}

Coroutine<ErrorCode> Socket::dial(const Address& address) {
  if (const std::string& path = address.tunnel ? address.tunnel->socket_path() : address.socket_path;
      !path.empty()) {
    const asio::local::stream_protocol::endpoint endpoint(path);
    const auto [error] = co_await plain_.async_connect(endpoint, kAwait);
    co_return error;
  }
  ErrorCode error;
  const asio::ip::address literal = asio::ip::make_address(address.host, error);
  if (!error)
    co_return co_await connect_to(plain_, Tcp::endpoint(literal, static_cast<std::uint16_t>(address.port)));

  resolver_ = std::make_shared<Resolver>(get_executor());
  const std::string port = std::to_string(address.port);
  const auto [lookup_error, found] = co_await resolver_->async_resolve(address.host, port, kAwait);
  if (!std::exchange(resolver_, nullptr)) co_return asio::error::operation_aborted;
  error = lookup_error;
  for (const auto& entry : found) {
    error = co_await connect_to(plain_, entry.endpoint());
    if (!error || error == asio::error::operation_aborted) break;
  }
  co_return error;
}

Coroutine<ErrorCode> Socket::connect_tls(const Address& address) {
  const Verification verification(address);
  ErrorCode is_name;
  asio::ip::make_address(verification.name(), is_name);
  const std::string name = is_name ? verification.name() : "";
  const ErrorCode error = co_await begin_tls(client_context(), name, false);
  co_return error ? error : verify_error(verification.verify_chain(SSL_get_peer_cert_chain(tls_->session())));
}

Coroutine<ErrorCode> Socket::accept_tls(asio::ssl::context& context) { return begin_tls(context, {}, true); }

Coroutine<ErrorCode> Socket::begin_tls(asio::ssl::context& context, std::string server_name, bool is_server) {
  ErrorCode unusable;
  plain_.native_non_blocking(true, unusable);
  if (unusable) co_return unusable;
  tls_ = std::make_unique<Tls>(context, plain_.native_handle(), is_server);
  if (!server_name.empty()) SSL_set_tlsext_host_name(tls_->session(), server_name.c_str());
  const auto [error, count] = co_await retry_when_ready(std::mem_fn(&Tls::handshake), kAwait);
  co_return error;
}

Coroutine<> Socket::finish() {
  if (tls_) co_await retry_when_ready(std::mem_fn(&Tls::shutdown), kAwait);
  ErrorCode ignored;
  plain_.shutdown(RawSocket::shutdown_send, ignored);
}

void Socket::cancel() {
  ErrorCode ignored;
  next_layer().cancel(ignored);
}

std::size_t Socket::write_at_once(const Parts& parts) {
  if (!plain_.is_open()) return 0;
  if (tls_) return tls_->write(parts).bytes;
  return static_cast<std::size_t>(std::max<ssize_t>(0, send_parts(plain_.native_handle(), parts)));
}

std::size_t Socket::read_at_once(asio::mutable_buffer room, ErrorCode& error) {
  // A closed socket's descriptor may have been reused by now.
  const Tls::Result result = !plain_.is_open() ? Tls::Result{asio::error::operation_aborted}
                             : tls_            ? tls_->read(room)
                                               : receive(plain_.native_handle(), room);
  error = result.error;
  awaits_ = result.awaits;
  was_read_short_ = result.is_drained;
  return result.bytes;
}

void close(Socket& socket) {
  ErrorCode ignored;
  if (socket.next_layer().is_open()) socket.next_layer().close(ignored);
  socket.resolver_.reset();  // This drops a DNS lookup that has not begun.
}

bool has_hung_up(Socket& socket) {
  pollfd watched{.fd = socket.next_layer().native_handle(), .events = POLLRDHUP};
  if (watched.fd < 0) return true;
  // Under TLS, a close_notify alert may precede the end of the stream, so peeking would find bytes.
  if (socket.has_tls()) return poll(&watched, 1, 0) != 0;
  char byte = 0;
  const ssize_t count = recv(watched.fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
  return count == 0 || (count < 0 && errno != EAGAIN);
}

void throw_unreachable(const Address& address, const ErrorCode& error) {
  throw_unreachable(address, error == asio::error::operation_aborted ? "timed out" : error.message(),
                    error.category() == verify_error(0).category());
}

Deadline::Deadline(Socket& socket, Duration limit)
    : timer_(std::make_shared<Timer>(socket.get_executor(), limit)) {
  // A wait that has just ended can no longer be cancelled, so the handler looks for the timer.
  timer_->async_wait([&socket, timer = std::weak_ptr(timer_)](const ErrorCode& /*error*/) {
    if (!timer.expired()) close(socket);
  });
}

}  // namespace tbhub::http
