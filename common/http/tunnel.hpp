#pragma once

#include <memory>

#include "common/base/files.hpp"
#include "common/http/url.hpp"

namespace tbhub::http {

/// Carries each connection to a server inside a WebSocket of its own. Proxies pass that on unread, so TLS
/// within it holds from end to end. The server answers with `OpenTunnel`. Any thread may use it.
class Tunnel {
 public:
  /// Listens at `socket_file`, which should lie in a private folder.
  Tunnel(Address server, std::string target, const Path& socket_file);
  Tunnel(const Tunnel&) = delete;
  ~Tunnel();

  /// Where this process connects. A connection is closed if the server cannot be reached.
  [[nodiscard]] const std::string& socket_path() const;
  /// Why the latest WebSocket could not be opened. Empty if it was, or while it is being dialled.
  [[nodiscard]] std::string failure() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tbhub::http
