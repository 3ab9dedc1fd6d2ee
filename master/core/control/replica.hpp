#pragma once

#include "master/core/control/directory.hpp"
#include "master/core/control/reloader.hpp"

namespace tbhub::master {

/// Keeps what a master holds in memory in step with what others store. For the control thread.
class Replica {
 public:
  Replica(StateStore& store, Directory& directory, Standing& standing, Reloader& reloader)
      : store_(store), directory_(directory), standing_(standing), reloader_(reloader) {}

  /// Connects anew, and reads everything.
  void start_over();
  /// Reads what has changed, after an answer to something that was asked then.
  void catch_up(Time asked_at);

 private:
  void note_answer();
  void reload_agents(const Strings& ids);
  void reload_tasks(const Strings& ids);

  StateStore& store_;
  Directory& directory_;
  Standing& standing_;
  Reloader& reloader_;
};

}  // namespace tbhub::master
