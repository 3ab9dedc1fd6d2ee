#pragma once

#include <functional>
#include <memory>

#include "agent/sync/stores/rclone.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

/// Answers the master's questions about paths, each on its own thread. A thread may hang on a dead filesystem
/// for ever, and then delays neither other paths nor the agent's exit.
class Inspector {
 public:
  /// `reply` is never called after the inspector is destroyed.
  Inspector(std::string hidden, std::shared_ptr<SharedRclone> rclone,
            std::function<void(const protocol::Answer&)> reply);
  Inspector(const Inspector&) = delete;
  ~Inspector();

  /// None of these calls blocks.
  void handle(const protocol::Browse& browse);
  void handle(const protocol::Stat& stat);
  void handle(const protocol::DeleteFolder& deletion);
  void handle(const protocol::ReadFile& question);

 private:
  struct Shared;
  void start(std::int64_t request_id, Strings paths,
             std::function<protocol::PathStatus(const std::string&)> check);

  std::string hidden_;
  std::shared_ptr<SharedRclone> rclone_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace tbhub::agent
