#pragma once

#include <optional>

#include "common/base/files.hpp"

namespace tbhub::agent {

/// Carries whole messages over a stream socket, between the agent and a child. Calls block, and throw if the
/// socket fails.
class ChildChannel {
 public:
  struct Message {
    std::string bytes;
    Fd attached;
  };

  explicit ChildChannel(Fd socket) : socket_(std::move(socket)) {}

  void send(std::string_view bytes, int attached = -1) const;
  /// Returns nothing if the other end has closed.
  [[nodiscard]] std::optional<Message> receive() const;
  /// Ends the calls that are under way on other threads.
  void interrupt() const;

 private:
  Fd socket_;
};

}  // namespace tbhub::agent
