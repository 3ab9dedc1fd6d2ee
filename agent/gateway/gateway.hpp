#pragma once

#include <shared_mutex>
#include <unordered_map>

#include "common/http/server.hpp"

namespace tbhub::agent {

/// The agent's one port. It takes requests only from the master, so nobody walks around the login,
/// and relays each to a board's unix socket.
class Gateway {
 public:
  Gateway(const http::Address& address, std::string secret,
          std::shared_ptr<const http::Certificate> certificate);

  [[nodiscard]] int port() const { return server_.port(); }
  void add(const std::string& allocation_id, const Path& socket);
  void remove(const std::string& allocation_id);

 private:
  http::Action route(http::Request& request) const;

  std::string secret_;
  mutable std::shared_mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const http::Upstream>> boards_;
  http::Server server_;
};

}  // namespace tbhub::agent
