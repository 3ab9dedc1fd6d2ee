#pragma once

#include "master/control/directory.hpp"
#include "master/control/standing.hpp"
#include "master/store/state_store.hpp"

namespace tbhub::master {

/// Keeps what a master holds in memory in step with what others store. For the control thread.
class Replica {
 public:
  /// Each takes the keys of the rows to read again, or none for all.
  struct Reloads {
    std::function<void(const Strings& user_ids)> accounts;
    std::function<void(const Strings& digests)> credentials;
  };

  Replica(StateStore& store, Directory& directory, Standing& standing, Reloads reloads)
      : store_(store), directory_(directory), standing_(standing), reloads_(std::move(reloads)) {}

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
  Reloads reloads_;
};

}  // namespace tbhub::master
