#pragma once

#include <memory>
#include <stop_token>

#include "agent/config/config.hpp"

namespace tbhub::agent {

/// An agent. It adopts its boards when it is made, and leaves them running when it is destroyed.
class Agent {
 public:
  explicit Agent(Config config);
  ~Agent();

  /// Works for the master until asked to stop. Throws if the master refuses it.
  void run(const std::stop_token& stop);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Makes the folders of a pod that its board's container mounts, before that starts.
void prepare_pod();

}  // namespace tbhub::agent
