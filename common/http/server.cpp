#include "common/http/server.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include <thread>

#include "common/base/check.hpp"
#include "common/base/log.hpp"
#include "common/base/thread.hpp"
#include "common/http/loop.hpp"

namespace tbhub::http {
namespace {

using Generic = asio::generic::stream_protocol;
using Tcp = asio::ip::tcp;

constexpr int kMaxConnections = 10000;

/// Returns an empty text for the peer of a unix socket.
std::string address_of(const Generic::endpoint& peer) {
  if (peer.protocol().family() == AF_UNIX) return "";
  Tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), peer.data(), peer.size());
  const asio::ip::address address = endpoint.address();
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    return asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string();
  }
  return address.to_string();
}

std::list<Loop> make_loops(int count, ServerState& state) {
  std::list<Loop> loops;
  while (std::ssize(loops) < count) loops.emplace_back(state);
  return loops;
}

}  // namespace

struct Server::Parts {
  explicit Parts(int thread_count)
      : loops(make_loops(thread_count, state)), acceptor(loops.front().io().get_executor()) {}

  Coroutine<> accept_all() {
    for (auto turn = loops.begin(); acceptor.is_open(); ++turn) {
      if (turn == loops.end()) turn = loops.begin();
      Loop& loop = *turn;
      RawSocket socket(loop.io().get_executor());
      Generic::endpoint peer;
      auto [error] = co_await acceptor.async_accept(socket, peer, kAwait);
      if (error == asio::error::operation_aborted) break;
      if (error) {
        log::warning("cannot accept a connection: {}", error.message());
        Timer backoff(acceptor.get_executor(), 100ms);
        co_await backoff.async_wait(kAwait);
      } else {
        socket.set_option(Tcp::no_delay(true), error);
        socket.set_option(asio::socket_base::keep_alive(true), error);
        asio::co_spawn(loop.io(), serve(loop, std::move(socket), address_of(peer)), log_failure);
      }
    }
  }

  Coroutine<> serve(Loop& loop, RawSocket socket, std::string peer_address) {
    const ScopedCount counted(connections);
    if (connections > kMaxConnections && !loop.close_idlest_client())
      co_return refuse(socket.native_handle());
    co_await serve_connection(loop, Socket(std::move(socket)), std::move(peer_address), router, encryption);
  }

  static void refuse(int socket) {
    const std::string response =
        status_line(503) + "Connection: close\r\n\r\n" +
        error_response(Error(Code::Unavailable, "the server has {} connections, its limit", kMaxConnections))
            .body;
    send(socket, response.data(), response.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  ServerState state;
  Router router;
  Encryption encryption;
  std::atomic<int> connections = 0;
  /// A list destroys its loops first to last. That matters because the first holds the pending accept, whose
  /// socket belongs to another loop.
  std::list<Loop> loops;
  asio::basic_socket_acceptor<Generic, Executor> acceptor;
  std::vector<std::jthread> threads;
  int port = 0;
};

Server::Server(const Address& address, int threads) : parts_(std::make_unique<Parts>(threads)) {
  try {
    Tcp::endpoint endpoint(Tcp::v6(), static_cast<std::uint16_t>(address.port));
    ErrorCode no_ipv6;
    if (address.host.empty()) parts_->acceptor.open(Tcp::v6(), no_ipv6);
    if (no_ipv6) endpoint.address(asio::ip::address_v4::any());
    if (!address.host.empty())
      endpoint.address(asio::ip::make_address(address.host == "localhost" ? "127.0.0.1" : address.host));
    if (!parts_->acceptor.is_open()) parts_->acceptor.open(endpoint.protocol());
    if (endpoint.address().is_v6()) parts_->acceptor.set_option(asio::ip::v6_only(false));
    parts_->acceptor.set_option(asio::socket_base::reuse_address(true));
    parts_->acceptor.bind(endpoint);
    parts_->acceptor.listen();
    const Generic::endpoint bound = parts_->acceptor.local_endpoint();
    std::memcpy(endpoint.data(), bound.data(), bound.size());
    parts_->port = endpoint.port();
  } catch (const boost::system::system_error& error) {
    throw Error(error.code() == asio::error::address_in_use ? Code::AlreadyExists : Code::FailedPrecondition,
                "cannot listen on {}: {}; choose another port, or an IP address of this machine",
                address.authority(), error.code().message());
  }
}

Server::Server(const Fd& listener, int threads) : parts_(std::make_unique<Parts>(threads)) {
  parts_->acceptor.assign(Generic(AF_UNIX, 0), dup(listener.get()));
}

Server::~Server() {
  try {
    stop();
  } catch (const std::exception& error) {
    log::error("the server did not stop cleanly: {}", error.what());
  }
}

int Server::port() const { return parts_->port; }

void Server::start(Router router, Encryption encryption) {
  CHECK(parts_->threads.empty());
  parts_->encryption = std::move(encryption);
  parts_->router = std::move(router);
  asio::co_spawn(parts_->acceptor.get_executor(), parts_->accept_all(), log_failure);
  for (Loop& loop : parts_->loops) {
    parts_->threads.push_back(start_loop("an event loop", [&loop](const std::stop_token& /*stop*/) {
      const auto keep_running = asio::make_work_guard(loop.io());
      loop.io().run();
    }));
  }
}

void Server::drain(Duration limit) {
  parts_->state.draining = true;
  asio::post(parts_->acceptor.get_executor(), [&acceptor = parts_->acceptor] { acceptor.close(); });
  const Time deadline = now() + limit;
  const auto is_busy = [](const Loop& loop) { return loop.in_flight > 0; };
  do {
    std::this_thread::sleep_for(5ms);
  } while (std::ranges::any_of(parts_->loops, is_busy) && now() < deadline);
}

void Server::stop() {
  if (!parts_) return;
  for (Loop& loop : parts_->loops) loop.io().stop();
  for (std::jthread& thread : parts_->threads) thread.join();
  parts_.reset();
}

}  // namespace tbhub::http
