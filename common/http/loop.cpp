#include "common/http/loop.hpp"

namespace tbhub::http {
namespace {

// This is shorter than a server's keep-alive time, so that the relay closes first.
constexpr Duration kUpstreamIdleTimeout = 30s;
constexpr std::size_t kMaxIdlePerUpstream = 128;

constexpr Duration kSweepInterval = 500ms;

/// Closes both sockets, and drops what the kernel has yet to send.
void cut_off(Connection& connection) {
  ErrorCode ignored;
  connection.client.next_layer().set_option(asio::socket_base::linger(true, 0), ignored);
  close(connection.client);
  close(connection.upstream);
}

/// Whether the upstream has been superseded. A board's response that has begun may finish, but a peer's may
/// be an endless stream.
bool is_abandoned(const Connection& connection, Time time) {
  const Relay* relay = connection.relay;
  if (relay == nullptr || !relay->retry || !relay->retry->is_superseded) return false;
  return (connection.awaiting_upstream || relay->to_peer) && time - connection.moved_at >= kSweepInterval &&
         relay->retry->is_superseded();
}

}  // namespace

Connection::Connection(Loop& owner, Socket accepted)
    : loop(owner),
      client(std::move(accepted)),
      upstream(client.get_executor()),
      position(loop.idle_clients_.insert(loop.idle_clients_.end(), this)) {
  loop.schedule_sweep();
}

Connection::~Connection() { loop.clients(is_busy).erase(position); }

void Connection::set_busy(bool busy) {
  loop.clients(busy).splice(loop.clients(busy).end(), loop.clients(is_busy), position);
  is_busy = busy;
}

bool Loop::close_idlest_client() {
  if (idle_clients_.empty()) return false;
  Connection& idlest = *idle_clients_.front();
  // Marking the connection as busy keeps it from being chosen again while it ends.
  idlest.set_busy(true);
  close(idlest.client);
  return true;
}

bool Loop::take_idle(const Address& address, Socket& socket) {
  const auto found = idle_.find(address);
  if (found == idle_.end() || found->second.empty()) return false;
  socket = std::move(found->second.back().socket);
  found->second.pop_back();
  return true;
}

void Loop::keep_idle(const Address& address, Socket socket, Time since) {
  std::vector<Idle>& kept = idle_[address];
  if (kept.size() < kMaxIdlePerUpstream) kept.push_back({std::move(socket), since});
}

void Loop::schedule_sweep() {
  if (std::exchange(sweep_scheduled_, true)) return;
  sweeper_.expires_after(kSweepInterval);
  sweeper_.async_wait([this](const ErrorCode& error) {
    sweep_scheduled_ = false;
    if (!error) sweep();
  });
}

void Loop::sweep() {
  const Time time = now();
  for (Connection* connection : idle_clients_) {
    if (connection->deadline <= time) close(connection->client);
  }
  for (Connection* connection : busy_clients_) {
    if (connection->permit != nullptr && *connection->permit && !(*connection->permit)())
      cut_off(*connection);
    if (connection->deadline > time && !is_abandoned(*connection, time)) continue;
    close(connection->upstream);
    if (!connection->awaiting_upstream) close(connection->client);
  }
  for (auto& [address, kept] : idle_) {
    std::erase_if(kept, [time](const Idle& idle) { return time - idle.since > kUpstreamIdleTimeout; });
  }
  std::erase_if(idle_, [](const auto& entry) { return entry.second.empty(); });
  if (!busy_clients_.empty() || !idle_clients_.empty() || !idle_.empty()) schedule_sweep();
}

}  // namespace tbhub::http
