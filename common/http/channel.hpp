#pragma once

#include <functional>
#include <memory>
#include <string>

namespace tbhub::http {

/// A WebSocket that carries text messages. Any thread may use it, also after it has closed.
/// Pings go both ways, and a peer that is silent for 8 s is cut off.
class Channel {
 public:
  virtual ~Channel() = default;
  /// Never blocks. A peer that falls 64 MiB behind is cut off.
  virtual void send(std::string message) = 0;
  virtual void close(std::string why) = 0;
};

/// Called in order on the channel's I/O thread. An exception from `received` closes the channel.
struct ChannelEvents {
  std::function<void(std::shared_ptr<Channel>)> opened;
  std::function<void(std::string_view message)> received;
  std::function<void(const std::string& reason)> closed;
};

}  // namespace tbhub::http
