#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <thread>

#include "master/control/replica.hpp"
#include "master/model/live_policy.hpp"
#include "master/scheduler/events.hpp"
#include "master/scheduler/state.hpp"

namespace tbhub::master {

/// The one thread that follows the leader or is the leader. As that, it takes events in groups, commits what
/// they changed, and only then publishes, tells agents and replies. Whatever goes wrong, it recovers in one
/// way: it stops leading, and reads everything again.
class Control {
 public:
  struct Hooks {
    std::function<Peer()> self;
    std::function<void(const std::string& agent_id, const protocol::MasterMessage& message)> send;
    std::function<void()> stepped_down;
  };
  /// Called on the control thread, with null or the reason why the event was refused.
  using Done = std::function<void(const Receipt& receipt, std::exception_ptr refusal)>;

  Control(StateStore& store, Standing& standing, const LivePolicy& policy, Replica::Reloads reloads)
      : store_(store),
        standing_(standing),
        policy_(policy),
        replica_(store, directory_, standing, std::move(reloads)) {}
  ~Control() { stop(); }

  /// Returns once everything has been read.
  void start(Hooks hooks);
  /// Lets another master lead, and only follows from then on.
  void resign();
  void stop() { thread_ = {}; }

  /// Never blocks. Throws if this master does not lead or the queue is full.
  void post(event::Event event, Done done = {});
  /// For news that is told only once. A later leader knows it in another way.
  void tell(event::Event event);
  /// Blocks until the event's changes are stored, and throws its refusal.
  Receipt call(event::Event event);

  [[nodiscard]] const Directory& directory() const { return directory_; }
  [[nodiscard]] const Standing& standing() const { return standing_; }

 private:
  struct Pending {
    event::Event event;
    Done done;
    Receipt receipt;
    std::exception_ptr refusal;
  };

  void run(const std::stop_token& stop);
  /// Returns the epoch that it has won, or nothing when it is to stop.
  std::optional<std::int64_t> follow(const std::stop_token& stop);
  State take_office(std::int64_t epoch);
  void lead(std::int64_t epoch, const std::stop_token& stop);
  void step_down();
  /// Applies waiting events, and moves them to `applied_`.
  void apply_waiting(State& state, Outcome& outcome);
  void act_on(const State& state, Outcome& outcome);
  /// What the scheduler has not heard of yet.
  [[nodiscard]] event::Activity activity_of(const State& state, const Strings& board_ids) const;

  StateStore& store_;
  Standing& standing_;
  const LivePolicy& policy_;
  Directory directory_;
  Replica replica_;
  Hooks hooks_;
  std::vector<Pending> applied_;
  std::atomic<bool> has_resigned_ = false;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<Pending> waiting_;
  OrganisationPtr organisation_;
  std::jthread thread_;
};

}  // namespace tbhub::master
