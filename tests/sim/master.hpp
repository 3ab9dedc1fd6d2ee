#pragma once

#include "master/core/scheduler/election.hpp"
#include "master/core/scheduler/scheduler.hpp"
#include "tests/sim/link.hpp"
#include "tests/sim/store.hpp"

namespace tbhub::sim {

/// The real election and scheduler, driven in the order that the control thread keeps: apply, commit, act.
class MasterModel {
 public:
  /// With the receipt, or null if it was refused or its outcome is unknown.
  using Done = std::function<void(const master::Receipt*)>;
  struct Route {
    std::string agent_id;
    std::string allocation_id;
  };

  MasterModel(World& world, Store& store, int number, master::Policy policy);

  [[nodiscard]] bool is_up() const { return world_.now() >= std::max(down_until_, paused_until_); }
  [[nodiscard]] bool leads() const { return epoch_ != 0; }
  bool accept(const std::string& agent_id, const std::shared_ptr<Link>& link);
  void post(master::event::Event event, Done done = {});
  /// Its own record of a request that it has relayed.
  void note_activity(const std::string& board_id) { activity_[board_id] = clock(); }

  /// It comes back with a clock that may be far off.
  void crash(Duration downtime);
  void pause(Duration duration);
  void cut_from_store(Duration duration) { cut_off_until_ = world_.now() + duration; }

  /// As it last knew them.
  std::map<std::string, Route> routes;

 private:
  struct Pending {
    master::event::Event event;
    Done done;
    std::optional<master::Receipt> receipt;
  };

  [[nodiscard]] Time clock() const { return world_.now() + clock_offset_; }
  /// Once it is not paused, unless it has stepped down by then.
  void later(Duration delay, std::function<void()> action);
  void follow();
  void take_office(std::int64_t epoch);
  void begin_round();
  void finish_round();
  void step_down(Duration unnoticed = 10ms);
  void read_routes();
  void check_state() const;

  World& world_;
  Store& store_;
  int number_;
  master::Policy policy_;
  Duration clock_offset_{};
  Time down_until_;
  Time paused_until_;
  Time cut_off_until_;
  /// Rises each time it steps down.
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
