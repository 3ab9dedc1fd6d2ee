#pragma once

#include <deque>
#include <exception>
#include <optional>
#include <thread>

#include "master/core/control/quarantine.hpp"
#include "master/core/control/state_loader.hpp"
#include "master/core/model/live_policy.hpp"
#include "master/core/scheduler/events.hpp"
#include "master/core/scheduler/state.hpp"

namespace tbhub::master {

/// The one thread that leads or stands by. As the leader, it takes events in groups, commits what they
/// changed, and only then publishes, tells agents and replies. After any failure it stops leading and reads
/// everything again.
class Control {
 public:
  struct Hooks {
    std::function<Peer()> self;
    std::function<void(const std::string& agent_id, const protocol::MasterMessage& message)> send;
    std::function<void()> stepped_down;
  };
  /// Called on the control thread, with the reason if the event was refused.
  using Done = std::function<void(const Receipt& receipt, const std::optional<Error>& refusal)>;

  Control(StateTables& tables, LeaderState& leader_state, const LivePolicy& policy,
          AccountReloader::Reloads reloads)
      : tables_(tables),
        leader_state_(leader_state),
        policy_(policy),
        reloader_(leader_state, std::move(reloads)),
        loader_(tables, directory_, leader_state, reloader_) {}
  ~Control() { stop(); }

  /// Returns once everything has been read.
  void start(Hooks hooks);
  /// Lets another master lead. This master stays a standby from then on.
  void resign();
  void stop() {
    thread_ = {};
    reloader_.stop();
  }

  /// Never blocks. Throws if this master does not lead or the queue is full.
  void post(event::Event event, Done done = {});
  /// Queues an event that a later leader would learn of in another way. A full queue never refuses it, so the
  /// caller must bound how many it has waiting, which `slot` can count.
  void tell(event::Event event, http::Slot slot = {});
  /// Blocks until the event's changes are stored, and throws its refusal.
  Receipt call(event::Event event);

  [[nodiscard]] const Directory& directory() const { return directory_; }
  [[nodiscard]] const LeaderState& leader_state() const { return leader_state_; }

 private:
  struct Pending {
    event::Event event;
    Done done;
    http::Slot slot;
    /// The agent that sent the event, if any.
    std::string sender;
    bool is_posted = false;
    Receipt receipt;
    std::optional<Error> refusal;
  };

  void run(const std::stop_token& stop);
  /// Waits as a standby. Returns the epoch that this master has won, or nothing when it is to stop.
  std::optional<std::int64_t> stand_by(const std::stop_token& stop);
  State become_leader(std::int64_t epoch);
  void lead(std::int64_t epoch, const std::stop_token& stop);
  void step_down();
  /// Steps down after a failure that is not transient, and notes whose events may have caused it.
  void abandon_round(const std::exception& error);
  /// Applies waiting events, and moves them to `applied_`.
  void apply_waiting(State& state, Outcome& outcome);
  void act_on(const State& state, Outcome& outcome);
  /// Returns the boards' activity that the scheduler has not heard of yet.
  [[nodiscard]] event::Activity activity_of(const State& state, const Strings& board_ids) const;

  StateTables& tables_;
  LeaderState& leader_state_;
  const LivePolicy& policy_;
  Directory directory_;
  AccountReloader reloader_;
  StateLoader loader_;
  Quarantine quarantine_;
  Hooks hooks_;
  std::vector<Pending> applied_;
  std::atomic<bool> has_resigned_ = false;
  Mutex mutex_;
  Condition arrived_;
  std::deque<Pending> waiting_ GUARDED_BY(mutex_);
  /// How many of the waiting events came by `post`.
  std::size_t posted_ GUARDED_BY(mutex_) = 0;
  OrganisationPtr organisation_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace tbhub::master
