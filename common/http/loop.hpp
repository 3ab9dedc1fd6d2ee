#pragma once

// Private to this library: what the connections on one thread share.

#include <list>
#include <map>

#include "common/http/server.hpp"
#include "common/http/wire.hpp"

namespace tbhub::http {

class Loop;

/// What the loops of one server share.
struct ServerState {
  std::atomic<int> held = 0;
  std::atomic<bool> draining = false;
};

class ScopedCount {
 public:
  explicit ScopedCount(std::atomic<int>& count) : count_(count) { ++count_; }
  ScopedCount(const ScopedCount&) = delete;
  ~ScopedCount() { --count_; }

 private:
  std::atomic<int>& count_;
};

/// A client's connection, and the upstream's while a request is relayed.
struct Connection {
  Connection(Loop& owner, Socket accepted);
  Connection(const Connection&) = delete;
  ~Connection();

  /// Sets the deadline, after which both sockets are closed.
  void set_timeout(Duration limit) { deadline = now() + limit; }
  /// A connection that is not busy may be closed to make room for a new one.
  void set_busy(bool busy);

  Loop& loop;
  Socket client;
  ReadBuffer from_client;
  Socket upstream;
  ReadBuffer from_upstream;
  /// See `Request::is_exposed`.
  bool is_exposed = false;
  Time deadline = Time::max();
  /// While this is set, the deadline closes only the upstream, so that the client can get an error.
  bool awaiting_upstream = false;
  // The next four members describe the request in progress.
  const Permit* permit = nullptr;
  const Relay* relay = nullptr;
  Time moved_at;
  std::optional<ScopedCount> in_flight;
  bool is_busy = false;
  std::list<Connection*>::iterator position;
};

class Loop {
 public:
  explicit Loop(ServerState& shared) : server(shared), sweeper_(io_.get_executor()) {}

  asio::io_context& io() { return io_; }
  /// Moves a kept-alive connection to this server into `socket`, if there is one.
  bool take_idle(const Address& address, Socket& socket);
  void keep_idle(const Address& address, Socket socket, Time since);
  /// Closes the client connection that has been idle longest. Returns false if all are busy.
  bool close_idlest_client();

  ServerState& server;
  /// The requests that a shutdown waits for. Each loop counts its own, so that threads share no counter.
  std::atomic<int> in_flight = 0;

 private:
  friend Connection;
  struct Idle {
    Socket socket;
    Time since;
  };

  /// One timer serves every deadline, and none runs while there is nothing to watch.
  void schedule_sweep();
  void sweep();

  std::list<Connection*>& clients(bool busy) { return busy ? busy_clients_ : idle_clients_; }

  // The lists are declared before `io_`, whose destructor ends the connections.
  std::list<Connection*> busy_clients_;
  std::list<Connection*> idle_clients_;
  asio::io_context io_{1};
  Timer sweeper_;
  bool sweep_scheduled_ = false;
  std::map<Address, std::vector<Idle>> idle_;
};

/// Serves requests until the connection ends.
Coroutine<> serve_connection(Loop& loop, Socket socket, std::string peer_address, const Router& router,
                             const Encryption& encryption);

/// Whether the connection can take another request, or a response that is still to be dealt with.
struct RelayResult {
  bool reusable = false;
  std::optional<Response> failure;
  std::optional<Response> buffered;
  /// If set, the request is routed again and no failure is sent.
  bool may_retry = false;
};
/// Relays a request. `request.body` holds the part of the body that has been read already.
Coroutine<RelayResult> relay(Connection& connection, RequestParser& parser, Request& request,
                             const Relay& plan);

Coroutine<> accept_channel(Socket socket, const Request& request, const ChannelEvents& events);
Coroutine<> accept_tunnel(Loop& loop, Socket socket, const Request& request, const OpenTunnel& plan);

/// Ends a response's head, with a `Connection` header if one is needed.
void finish_head(std::string& head, const RequestParser& request, bool keep_alive);
/// Sends `100 Continue` if the client waits for it before sending its body.
Coroutine<ErrorCode> grant_continue(Connection& connection, const RequestParser& parser,
                                    const Request& request);

}  // namespace tbhub::http
