#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "agent/allocation/workload.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// Runs one allocation's lifecycle on a thread of its own: it passes events in, and has the workload perform
/// the actions that come out. Destroying it leaves the container running, for the next agent to adopt. No
/// other call blocks.
class Supervisor {
 public:
  Supervisor(std::string id, Lifecycle lifecycle, std::unique_ptr<Workload> workload)
      : id_(std::move(id)), lifecycle_(std::move(lifecycle)), workload_(std::move(workload)) {}
  ~Supervisor();

  /// Starts the thread. A message that was handled before this is known to the very first action.
  void start();
  void handle(const protocol::MasterMessage& message);

  [[nodiscard]] Workload& workload() const { return *workload_; }
  [[nodiscard]] Orders orders() const;
  /// Returns whether the allocation was released and its files are gone.
  [[nodiscard]] bool is_finished() const { return is_finished_; }

 private:
  void run();
  void tell(const Event& event);
  /// Looks at the container, and sleeps unless that calls for an action.
  void observe_and_wait();
  /// Returns the batch's answer.
  Event perform(const Actions& actions);
  void log_failure(const Action& action, const std::exception& error);

  std::string id_;
  // Only the supervisor's thread uses these three.
  Lifecycle lifecycle_;
  Actions pending_;
  std::string last_failure_;

  std::unique_ptr<Workload> workload_;
  mutable Mutex mutex_;
  Orders orders_ GUARDED_BY(mutex_);
  std::stop_source stop_;
  std::stop_source shutdown_;
  Workload::Interrupts interrupts_{stop_.get_token(), shutdown_.get_token()};
  std::atomic<bool> is_finished_ = false;
  std::jthread thread_;
};

}  // namespace tbhub::agent
