#pragma once

// Private to this library: what the connections on one thread share.

#include <list>
#include <map>

#include "common/http/server.hpp"
#include "common/http/wire.hpp"

namespace tbhub::http {

class Loop;

/// What the loops of one server share.
struct Load {
  std::atomic<int> held = 0;
  std::atomic<bool> draining = false;
};

class Counted {
 public:
  explicit Counted(std::atomic<int>& count) : count_(count) { ++count_; }
  Counted(const Counted&) = delete;
  ~Counted() { --count_; }

 private:
  std::atomic<int>& count_;
};

/// A client's connection, and the upstream's while a request is relayed.
struct Connection {
  Connection(Loop& owner, Socket accepted);
  Connection(const Connection&) = delete;
  ~Connection();

  /// Closes both sockets unless this is called again in time.
  void allow(Duration limit) { deadline = now() + limit; }
  /// One that has no request under way may be closed to make room for a new one.
  void set_busy(bool busy);

  Loop& loop;
  Socket client;
  ReadBuffer from_client;
  Socket upstream;
  ReadBuffer from_upstream;
  /// As in `Request`.
  bool is_exposed = false;
  Time deadline = Time::max();
  /// The deadline then closes only the upstream, so that the client can be told.
  bool awaiting_upstream = false;
  // Of the request under way.
  const Permit* permit = nullptr;
  const Relay* relay = nullptr;
  Time moved_at;
  std::optional<Counted> in_flight;
  bool is_busy = false;
  std::list<Connection*>::iterator position;
};

class Loop {
 public:
  explicit Loop(Load& shared) : load(shared), sweeper_(io_.get_executor()) {}

  asio::io_context& io() { return io_; }
  /// Moves a kept-alive connection to this server into `socket`, if there is one.
  bool take_idle(const Address& address, Socket& socket);
  void keep_idle(const Address& address, Socket socket, Time since);
  /// Closes the client's connection that has gone longest without a request. False if all have one.
  bool close_idlest_client();

  Load& load;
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

  // Before `io_`, whose destructor ends the connections.
  std::list<Connection*> busy_clients_;
  std::list<Connection*> idle_clients_;
  asio::io_context io_{1};
  Timer sweeper_;
  bool sweep_scheduled_ = false;
  std::map<Address, std::vector<Idle>> idle_;
};

/// Serves requests until the connection ends.
Task<> serve_connection(Loop& loop, Socket socket, std::string peer_address, const Router& router,
                        const Encryption& encryption);

/// Whether the connection can take another request, or a response that is still to be dealt with.
struct RelayResult {
  bool reusable = false;
  std::optional<Response> failure;
  std::optional<Response> captured;
  /// In place of sending the failure.
  bool may_retry = false;
};
/// What has been read of the body already is in `request`.
Task<RelayResult> relay(Connection& connection, RequestParser& parser, Request& request, const Relay& plan);

Task<> accept_channel(Socket socket, const Request& request, const ChannelEvents& events);
Task<> accept_tunnel(Loop& loop, Socket socket, const Request& request, const OpenTunnel& plan);

/// Ends a response's head with what says whether the connection stays open.
void finish_head(std::string& head, const RequestParser& request, bool keep_alive);
/// Tells a client that waits for it to send its body.
Task<ErrorCode> grant_continue(Connection& connection, const RequestParser& parser, const Request& request);

}  // namespace tbhub::http
