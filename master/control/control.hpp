#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <thread>

#include "master/control/directory.hpp"
#include "master/scheduler/events.hpp"
#include "master/store/task_store.hpp"

namespace tbhub::master {

/// The one thread that owns the scheduler's state. It takes events in groups, commits what they
/// changed, and only then publishes, tells agents and replies.
class Control {
 public:
  using Send = std::function<void(const std::string& agent_id, const protocol::MasterMessage& message)>;
  /// Called on the control thread, with null or the reason why the event was refused.
  using Done = std::function<void(const Receipt& receipt, std::exception_ptr refusal)>;

  Control(StateStore& store, const Policy& policy, OrganisationPtr organisation);
  ~Control() { stop(); }

  void start(Send send);
  void stop();

  /// Never blocks. Throws if the queue is full, except for news that is told only once.
  void post(event::Event event, Done done = {});
  /// Blocks until the event's changes are stored, and throws its refusal.
  Receipt call(event::Event event);
  /// Throws while changes cannot be stored.
  void require_writable() const;

  [[nodiscard]] const Directory& directory() const { return directory_; }

 private:
  struct Pending {
    event::Event event;
    Done done;
    Receipt receipt;
    std::exception_ptr refusal;
  };

  void run(const std::stop_token& stop);
  void process(std::vector<Pending> batch, bool save_activity, const std::stop_token& stop);
  /// What the scheduler has not heard of yet.
  [[nodiscard]] event::Activity activity_of(const Strings& board_ids) const;
  void keep_lock();
  bool commit(const Outcome& outcome, const std::stop_token& stop);

  StateStore& store_;
  State state_;
  Directory directory_;
  Send send_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<Pending> pending_;
  std::atomic<bool> writable_ = true;
  std::jthread thread_;
};

}  // namespace tbhub::master
