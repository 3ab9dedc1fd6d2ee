#include "common/http/tunnel.hpp"

#include <fcntl.h>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include "common/base/mutex.hpp"
#include "common/base/thread.hpp"
#include "common/http/loop.hpp"
#include "common/http/websocket.hpp"

namespace tbhub::http {
namespace {

/// The inner connection has its own timeouts and heartbeats.
constexpr WebSocket::Options kTunnelOptions{.is_binary = true, .max_message_bytes = 64 * kKiB};
/// The time that the client gets to read what is left after the inner connection has ended.
constexpr Duration kFlushTimeout = 30s;

Coroutine<> carry_outward(Socket& inner, WebSocket& outer) {
  std::string buffer(kTunnelOptions.max_message_bytes, '\0');
  for (ErrorCode error; !error;) {
    const auto [read_error, count] = co_await inner.async_read_some(asio::buffer(buffer), kAwait);
    error = read_error;
    if (!error) error = co_await outer.write({buffer.data(), count});
  }
  close(outer.socket());
}

/// Copies both ways until either side ends, and then closes both.
Coroutine<> bridge(Socket& inner, WebSocket& outer) {
  BackgroundCoroutine outward(inner.get_executor(), carry_outward(inner, outer));
  for (ErrorCode error; !error;) {
    std::string_view message;
    error = co_await outer.read(message);
    const PendingWrite output({}, message, false, false);
    if (!error) error = co_await output.write_to(inner);
  }
  close(inner);
  close(outer.socket());
  co_await outward.join();
}

}  // namespace

struct Tunnel::Parts {
  Coroutine<> accept_all() {
    while (true) {
      RawSocket accepted(io.get_executor());
      const auto [error] = co_await acceptor.async_accept(accepted, kAwait);
      set_failure(error ? "cannot accept a connection: " + error.message() : "");
      if (error) {
        Timer backoff(io.get_executor(), 100ms);
        co_await backoff.async_wait(kAwait);
      } else {
        asio::co_spawn(io, carry(Socket(std::move(accepted))), log_failure);
      }
    }
  }

  Coroutine<> carry(Socket inner) {
    WebSocket outer(Socket(io.get_executor()), kTunnelOptions);
    try {
      co_await outer.dial(server, request);
    } catch (const Error& error) {
      set_failure(error.code() == Code::Unavailable
                      ? error.what()
                      : fmt::format("cannot open a WebSocket to {}{}: {}", server.url(), request.target,
                                    error.what()));
      co_return;
    } catch (const std::exception& error) {
      set_failure(error.what());
      co_return;
    }
    set_failure("");
    co_await bridge(inner, outer);
  }

  void set_failure(std::string why) {
    const Lock lock(mutex);
    failure = std::move(why);
  }

  Address server;
  Request request;
  Mutex mutex;
  std::string failure GUARDED_BY(mutex);
  /// The socket's path leads through this descriptor, because a socket's address holds only 107 bytes.
  Fd folder;
  std::string socket_path;
  asio::io_context io{1};
  asio::basic_socket_acceptor<asio::generic::stream_protocol, Executor> acceptor{io.get_executor()};
  std::jthread thread;
};

Tunnel::Tunnel(Address server, std::string target, const Path& socket_file)
    : parts_(std::make_unique<Parts>()) {
  Parts& parts = *parts_;
  parts.server = std::move(server);
  parts.request.target = std::move(target);
  parts.folder = open_file(socket_file.parent_path(), O_PATH | O_DIRECTORY);
  parts.socket_path = parts.folder.proc_path() / socket_file.filename();
  std::filesystem::remove(socket_file);
  const asio::generic::stream_protocol::endpoint endpoint{
      asio::local::stream_protocol::endpoint(parts.socket_path)};
  parts.acceptor = decltype(parts.acceptor)(parts.io.get_executor(), endpoint);
  asio::co_spawn(parts.io, parts.accept_all(), log_failure);
  parts.thread = start_loop("the tunnel", [&parts](const std::stop_token& /*stop*/) { parts.io.run(); });
}

Tunnel::~Tunnel() { parts_->io.stop(); }

const std::string& Tunnel::socket_path() const { return parts_->socket_path; }

std::string Tunnel::failure() const {
  const Lock lock(parts_->mutex);
  return parts_->failure;
}

Coroutine<> accept_tunnel(Loop& loop, Socket socket, const Request& request, const OpenTunnel& plan) {
  WebSocket outer(std::move(socket), kTunnelOptions);
  const ErrorCode error = co_await outer.accept(request);
  if (error) co_return;
  const Executor executor = outer.socket().get_executor();
  asio::basic_stream_socket<asio::local::stream_protocol, Executor> near(executor);
  asio::basic_stream_socket<asio::local::stream_protocol, Executor> far(executor);
  asio::local::connect_pair(near, far);
  Socket inner{RawSocket(std::move(near))};
  const Encryption encryption{plan.certificate};
  BackgroundCoroutine bridging(executor, bridge(inner, outer));
  BackgroundCoroutine serving(executor, serve_connection(loop, Socket(RawSocket(std::move(far))),
                                                         request.peer_address, plan.router, encryption));
  co_await serving.join();
  const Deadline deadline(outer.socket(), kFlushTimeout);
  co_await bridging.join();
}

}  // namespace tbhub::http
