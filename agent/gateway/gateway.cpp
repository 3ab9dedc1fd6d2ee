#include "agent/gateway/gateway.hpp"

#include <fcntl.h>

#include <mutex>

#include "common/base/crypto.hpp"
#include "common/protocol/link.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kDrainLimit = 2s;

http::Response board_stopped() {
  return http::untouched(Error(Code::Unavailable, "the board has just stopped; try again"));
}

}  // namespace

Gateway::Gateway(const http::Address& address, std::string secret,
                 std::shared_ptr<const http::Certificate> certificate)
    : secret_(std::move(secret)), server_(address, 1) {
  server_.start([this](http::Request& request) { return route(request); }, {std::move(certificate)});
}

Gateway::~Gateway() { server_.drain(kDrainLimit); }

void Gateway::add(const std::string& allocation_id, const Path& socket) {
  // Through the folder's descriptor, because a socket's address holds only 107 bytes.
  auto upstream = std::make_shared<http::Upstream>();
  upstream->folder = open_file(socket.parent_path(), O_PATH | O_DIRECTORY);
  upstream->address.socket_path = upstream->folder.proc_path() / socket.filename();
  const std::lock_guard lock(mutex_);
  boards_[allocation_id] = {std::move(upstream), std::make_shared<http::Activity>(now())};
}

std::weak_ptr<const void> Gateway::remove(const std::string& allocation_id) {
  const std::lock_guard lock(mutex_);
  const auto entry = boards_.extract(allocation_id);
  return entry ? entry.mapped().upstream : nullptr;
}

std::optional<protocol::Idleness> Gateway::close_if_idle(const protocol::CloseIfIdle& order) {
  const std::lock_guard lock(mutex_);
  const auto found = boards_.find(order.allocation_id);
  if (found == boards_.end()) return std::nullopt;
  const std::int64_t idle_us = (now() - found->second.activity->load()).count();
  found->second.is_closed = idle_us >= order.idle_us;
  return protocol::Idleness{order.allocation_id, idle_us, found->second.is_closed};
}

void Gateway::reopen(const std::string& allocation_id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = boards_.find(allocation_id); found != boards_.end()) found->second.is_closed = false;
}

void Gateway::reopen_all() {
  const std::lock_guard lock(mutex_);
  for (auto& [id, entrance] : boards_) entrance.is_closed = false;
}

http::Action Gateway::route(http::Request& request) const {
  // The master tries again, so nothing of the request is kept here.
  if (request.failed_at) return board_stopped();
  if (!secrets_equal(request.headers.get(protocol::kGatewaySecretHeader), secret_)) {
    throw Error(Code::PermissionDenied, "this port is for the tbhub master; open the board's link instead");
  }
  const std::string allocation_id(request.headers.get(protocol::kAllocationHeader));
  request.headers.remove(protocol::kGatewaySecretHeader);
  request.headers.remove(protocol::kAllocationHeader);
  const std::shared_lock lock(mutex_);
  const auto found = boards_.find(allocation_id);
  if (found == boards_.end() || found->second.is_closed) return board_stopped();
  const Entrance& entrance = found->second;
  entrance.activity->store(now(), std::memory_order_relaxed);
  if (request.path() == protocol::kHeartbeatPath) return http::Response{};
  // A request that the board may have died of is not sent again.
  return http::Relay{.upstream = entrance.upstream, .activity = entrance.activity, .retry = http::Retry{}};
}

}  // namespace tbhub::agent
