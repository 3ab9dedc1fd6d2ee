#include "common/http/websocket.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace tbhub::http {

namespace beast = boost::beast;
namespace websocket = beast::websocket;

/// Beast calls this to end a WebSocket's connection.
template <class Handler>
void async_teardown(beast::role_type role, Socket& socket, Handler&& handler) {
  websocket::async_teardown(role, socket.next_layer(), std::forward<Handler>(handler));
}

namespace {

/// The timeout applies to connecting, and again to the handshake.
constexpr Duration kDialTimeout = 3s;
constexpr std::size_t kFrameBytes = 64 * kKiB;

}  // namespace

struct WebSocket::Stream : websocket::stream<Socket, false> {
  using stream::stream;
  beast::flat_buffer received;
};

WebSocket::WebSocket(Socket socket, const Options& options)
    : stream_(std::make_unique<Stream>(std::move(socket))) {
  stream_->set_option(websocket::stream_base::timeout{
      .handshake_timeout = kDialTimeout,
      .idle_timeout = options.silence_timeout ? *options.silence_timeout : websocket::stream_base::none(),
      .keep_alive_pings = true});
  stream_->read_message_max(options.max_message_bytes);
  stream_->write_buffer_bytes(kFrameBytes);
  stream_->binary(options.is_binary);
}

WebSocket::~WebSocket() = default;

Socket& WebSocket::socket() { return stream_->next_layer(); }

Coroutine<ErrorCode> WebSocket::accept(const Request& request) {
  websocket::request_type upgrade(beast::http::verb::get, request.target, 11);
  for (const Header& header : request.headers) upgrade.insert(header.name, header.value);
  const auto [error] = co_await stream_->async_accept(upgrade, kAwait);
  co_return error;
}

Coroutine<> WebSocket::dial(const Address& address, const Request& request) {
  {
    const Deadline deadline(socket(), kDialTimeout);
    const ErrorCode error = co_await socket().connect(address);
    if (error) throw_unreachable(address, error);
  }
  stream_->set_option(websocket::stream_base::decorator([&request](websocket::request_type& upgrade) {
    for (const Header& header : request.headers) upgrade.set(header.name, header.value);
  }));
  websocket::response_type answer;
  const std::string host = address.authority();
  const std::string target = address.path_prefix + request.target;
  const auto [error] = co_await stream_->async_handshake(answer, host, target, kAwait);
  if (error == websocket::error::upgrade_declined)
    throw error_of({.status = static_cast<int>(answer.result_int()), .body = answer.body()});
  if (error) throw_unreachable(address, error);
}

Coroutine<ErrorCode> WebSocket::read(std::string_view& message) {
  beast::flat_buffer& buffer = stream_->received;
  buffer.clear();
  if (buffer.capacity() > 2 * kFrameBytes) buffer.shrink_to_fit();
  const auto [error, count] = co_await stream_->async_read(buffer, kAwait);
  message = {static_cast<const char*>(buffer.cdata().data()), count};
  co_return error == beast::error::timeout ? ErrorCode(asio::error::timed_out) : error;
}

Coroutine<ErrorCode> WebSocket::write(std::string_view message) {
  const auto [error, count] = co_await stream_->async_write(asio::buffer(message), kAwait);
  co_return error;
}

}  // namespace tbhub::http
