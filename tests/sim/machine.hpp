#pragma once

#include "agent/allocation/lifecycle/events.hpp"
#include "agent/allocation/lifecycle/record.hpp"
#include "tests/sim/world.hpp"

namespace tbhub::sim {

/// What has really happened on the machines, whatever masters and agents believe.
struct Facts {
  struct Rank {
    int runs = 0;
    bool has_succeeded = false;
    bool is_uploaded = false;
  };

  /// By allocation.
  std::map<std::string, Rank> ranks;
  std::map<std::string, Time> served_at;
  /// The tasks that have a cause to fail: their own command, their driver or disk, or a power cut.
  std::set<std::string> harmed_tasks;
  std::function<void(const std::string& allocation_id)> on_command;
};

/// A fake driver and a fake disk. Both outlive the agent.
class Machine {
 public:
  struct Container {
    agent::Kind kind = agent::Kind::Board;
    /// Tells this container from an earlier one of its allocation.
    int serial = 0;
    bool is_started = false;
    bool is_serving = false;
    std::optional<agent::event::Ended> ended;
  };
  struct Folder {
    /// Absent if it cannot be read.
    std::optional<agent::Record> record;
    agent::Kind kind = agent::Kind::Board;
    /// The oldest record that a power cut can leave.
    agent::Record oldest;
    bool is_synced = false;
    std::int64_t log_lines = 0;
  };

  Machine(World& world, Facts& facts) : world_(world), facts_(facts) {}

  void create(const std::string& id, agent::Kind kind);
  void start(const std::string& id);
  void signal(const std::string& id, bool is_graceful);
  void save(const std::string& id, const agent::Record& record, bool is_durable);

  void crash_a_container();
  /// Ends every container, and undoes some of the writes that were not synced.
  void cut_power();
  void replace_disk();

  /// Both by allocation.
  std::map<std::string, Container> containers;
  std::map<std::string, Folder> folders;
  /// Called when a container serves or ends.
  std::function<void(const std::string& id)> on_change;

 private:
  /// Changes the container after the delay, if it still runs then.
  void change_after(Duration delay, const std::string& id, std::function<void(Container&)> change);
  void exit_after(Duration delay, const std::string& id, agent::event::Ended ended);

  World& world_;
  Facts& facts_;
  int serials_ = 0;
};

}  // namespace tbhub::sim
