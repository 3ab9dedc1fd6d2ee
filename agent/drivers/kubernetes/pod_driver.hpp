#pragma once

#include "agent/drivers/driver.hpp"
#include "common/base/mutex.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent::kubernetes {

/// The sidecar's driver, for the board's container in the same pod. Kubernetes starts and removes that
/// container, so this only reads what it prints to a pipe.
class PodDriver final : public Driver {
 public:
  /// Makes the pipe, before either container starts.
  static void make_output_pipe();

  PodDriver();

  [[nodiscard]] protocol::Capabilities capabilities() const override;
  void start(const Container& /*container*/) override {}
  void remove(const std::string& /*id*/) override {}
  std::optional<Ending> follow(const std::string& id, Time since, const Output& output,
                               const std::stop_token& stop) override;

  /// Only the Kubernetes agent can see the container's end, so it tells the sidecar.
  void handle(const protocol::Ended& ended);

 private:
  Fd pipe_;
  Mutex mutex_;
  std::optional<Ending> ending_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent::kubernetes
