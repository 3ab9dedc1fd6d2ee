#pragma once

#include <memory>

#include "common/base/files.hpp"
#include "common/http/url.hpp"

namespace tbhub::http {

/// Carries each connection to a server inside a WebSocket of its own. Proxies pass a WebSocket on unread, so
/// the TLS inside it holds from end to end. The server answers with `OpenTunnel`. A tunnel is thread-safe.
class Tunnel {
 public:
  /// Listens at `socket_file`, which should lie in a private folder.
  Tunnel(Address server, std::string target, const Path& socket_file);
  Tunnel(const Tunnel&) = delete;
  ~Tunnel();

  /// The path that this process connects to. A connection is closed if the server cannot be reached.
  [[nodiscard]] const std::string& socket_path() const;
  /// Returns why the latest WebSocket could not be opened, or an empty text if it is open or still being
  /// dialled.
  [[nodiscard]] std::string failure() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tbhub::http
