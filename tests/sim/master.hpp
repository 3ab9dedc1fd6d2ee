#pragma once

#include "master/core/scheduler/election.hpp"
#include "master/core/scheduler/scheduler.hpp"
#include "tests/sim/database.hpp"
#include "tests/sim/link.hpp"

namespace tbhub::sim {

/// The config and the accounts, which every master reads as it begins to lead.
struct Settings {
  master::Policy policy;
  master::OrganisationPtr organisation;
};

/// The real election and scheduler, driven in the order that the control thread keeps: apply, commit, act.
class SimulatedMaster {
 public:
  /// Gets the receipt, or null if the event was refused or its outcome is unknown.
  using Done = std::function<void(const master::Receipt*)>;
  struct Route {
    std::string agent_id;
    std::string instance;
    std::string allocation_id;
  };

  SimulatedMaster(World& world, Database& database, int number, const Settings& settings);

  [[nodiscard]] bool is_up() const { return world_.now() >= std::max(down_until_, paused_until_); }
  [[nodiscard]] bool leads() const { return epoch_ != 0; }
  bool accept(const std::string& agent_id, const std::shared_ptr<Link>& link);
  void post(master::event::Event event, Done done = {});
  /// Notes a request that this master has relayed.
  void note_activity(const std::string& board_id) { activity_[board_id] = clock(); }

  /// The master comes back with a clock that may be far off.
  void crash(Duration downtime);
  void pause(Duration duration);
  void cut_from_database(Duration duration) { cut_off_until_ = world_.now() + duration; }

  /// By board, as this master last read them.
  std::map<std::string, Route> routes;

 private:
  struct Pending {
    master::event::Event event;
    Done done;
    std::optional<master::Receipt> receipt;
  };

  [[nodiscard]] Time clock() const { return world_.now() + clock_offset_; }
  /// Runs the action once the master is not paused, unless it has stepped down by then.
  void later(Duration delay, std::function<void()> action);
  void follow();
  void become_leader(std::int64_t epoch);
  void begin_round();
  void finish_round();
  void step_down(Duration unnoticed = 10ms);
  void read_routes();
  void apply(Pending& pending);
  void check_state() const;

  World& world_;
  Database& database_;
  int number_;
  const Settings& settings_;
  Duration clock_offset_{};
  Time down_until_;
  Time paused_until_;
  Time cut_off_until_;
  /// Rises each time the master steps down.
  int term_ = 0;
  std::int64_t epoch_ = 0;
  std::int64_t routes_version_ = 0;
  master::scheduler::Election election_;
  master::State state_;
  master::Outcome outcome_;
  std::vector<Pending> waiting_;
  std::vector<Pending> applied_;
  bool is_committing_ = false;
  std::map<std::string, std::shared_ptr<Link>> links_;
  std::map<std::string, Time> activity_;
};

}  // namespace tbhub::sim
