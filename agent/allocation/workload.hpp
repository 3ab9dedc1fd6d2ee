#pragma once

#include <stop_token>

#include "agent/allocation/lifecycle/lifecycle.hpp"
#include "agent/allocation/wakeup.hpp"

namespace tbhub::agent {

/// The I/O behind one allocation's lifecycle: a `Board`, a `Rank` or a `Pod`.
class Workload {
 public:
  struct Interrupts {
    /// Requested by an order to stop, and also by the agent's shutdown.
    std::stop_token stop;
    std::stop_token shutdown;
  };
  struct Observation {
    std::vector<Event> events;
    /// The supervisor looks again when this is readable, at that time, or after `wakeup`.
    int descriptor = -1;
    Time next = Time::max();
  };

  virtual ~Workload() = default;

  // The link's thread calls these two, so they must not block.

  /// Takes a message for this allocation, before the lifecycle hears of it.
  virtual void handle(const protocol::MasterMessage& message) = 0;
  /// Reports nothing until the master's next order, so that a new link carries no log lines out of order.
  virtual void unsubscribe() = 0;

  // The supervisor's thread calls these three.

  /// Returns what the action found out, if anything. Throws if it fails.
  virtual std::optional<Event> perform(const Action& action, const Interrupts& interrupts) = 0;
  /// Looks at the container, between `Watch` and `StopWatching`.
  virtual Observation observe(const Interrupts& interrupts) = 0;
  /// Ends the workload's threads and child processes, and leaves the container as it is.
  virtual void detach() {}

  [[nodiscard]] const Wakeup& wakeup() const { return wakeup_; }

 private:
  Wakeup wakeup_;
};

}  // namespace tbhub::agent
