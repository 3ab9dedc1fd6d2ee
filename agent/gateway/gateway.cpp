#include "agent/gateway/gateway.hpp"

#include <fcntl.h>

#include <mutex>

#include "common/base/crypto.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

Gateway::Gateway(const http::Address& address, std::string secret,
                 std::shared_ptr<const http::Certificate> certificate)
    : secret_(std::move(secret)), server_(address, 1, std::move(certificate)) {
  server_.start([this](http::Request& request) { return route(request); });
}

void Gateway::add(const std::string& allocation_id, const Path& socket) {
  // Through the folder's descriptor, because a socket's address holds only 107 bytes.
  auto upstream = std::make_shared<http::Upstream>();
  upstream->folder = open_file(socket.parent_path(), O_PATH | O_DIRECTORY);
  upstream->address.socket_path = upstream->folder.proc_path() / socket.filename();
  const std::lock_guard lock(mutex_);
  boards_[allocation_id] = std::move(upstream);
}

void Gateway::remove(const std::string& allocation_id) {
  const std::lock_guard lock(mutex_);
  boards_.erase(allocation_id);
}

http::Action Gateway::route(http::Request& request) const {
  if (!secrets_equal(request.headers.get(protocol::kGatewaySecretHeader), secret_)) {
    throw Error(Code::PermissionDenied, "this port is for the tbhub master; open the board's link instead");
  }
  const std::string allocation_id(request.headers.get(protocol::kAllocationHeader));
  request.headers.remove(protocol::kGatewaySecretHeader);
  request.headers.remove(protocol::kAllocationHeader);
  const std::shared_lock lock(mutex_);
  const auto found = boards_.find(allocation_id);
  if (found == boards_.end()) throw Error(Code::Unavailable, "the board has just stopped; try again");
  return http::Relay{.upstream = found->second};
}

}  // namespace tbhub::agent
