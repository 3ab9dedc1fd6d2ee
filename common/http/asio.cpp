#include "common/http/asio.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include "common/base/log.hpp"

namespace tbhub::http {
namespace {

using Tcp = asio::ip::tcp;

Task<ErrorCode> connect_to(Socket& socket, Tcp::endpoint endpoint) {
  close(socket);
  auto [error] = co_await socket.async_connect(endpoint, kAwait);
  if (!error) socket.set_option(Tcp::no_delay(true), error);
  co_return error;
}

}  // namespace

void log_failure(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    log::error("a connection failed: {}", error.what());
  }
}

Task<ErrorCode> connect(Socket& socket, const Address& address) {
  if (!address.socket_path.empty()) {
    const asio::local::stream_protocol::endpoint endpoint(address.socket_path);
    const auto [error] = co_await socket.async_connect(endpoint, kAwait);
    co_return error;
  }
  ErrorCode error;
  const asio::ip::address literal = asio::ip::make_address(address.host, error);
  if (!error)
    co_return co_await connect_to(socket, Tcp::endpoint(literal, static_cast<std::uint16_t>(address.port)));

  asio::ip::basic_resolver<Tcp, Executor> resolver(socket.get_executor());
  const std::string port = std::to_string(address.port);
  const auto [lookup_error, found] = co_await resolver.async_resolve(address.host, port, kAwait);
  error = lookup_error;
  for (const auto& entry : found) {
    error = co_await connect_to(socket, entry.endpoint());
    if (!error || error == asio::error::operation_aborted) break;
  }
  co_return error;
}

void close(Socket& socket) {
  ErrorCode ignored;
  socket.close(ignored);
}

bool has_hung_up(Socket& socket) {
  char byte = 0;
  const ssize_t count = recv(socket.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
  return count == 0 || (count < 0 && errno != EAGAIN);
}

Sidecar::Sidecar(const Executor& executor, Task<> task)
    : finished_(std::make_shared<Timer>(executor, Timer::time_point::max())) {
  asio::co_spawn(executor, std::move(task), [finished = finished_](const std::exception_ptr& failure) {
    log_failure(failure);
    finished->expires_at(Timer::time_point::min());
  });
}

Task<> Sidecar::join() {
  if (finished_->expiry() == Timer::time_point::max()) co_await finished_->async_wait(kAwait);
}

}  // namespace tbhub::http
