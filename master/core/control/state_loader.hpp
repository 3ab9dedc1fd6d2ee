#pragma once

#include "master/core/control/account_reloader.hpp"
#include "master/core/control/directory.hpp"

namespace tbhub::master {

/// Keeps what a master holds in memory in step with what others store. For the control thread.
class StateLoader {
 public:
  StateLoader(StateTables& tables, Directory& directory, LeaderState& leader_state, AccountReloader& reloader)
      : tables_(tables), directory_(directory), leader_state_(leader_state), reloader_(reloader) {}

  /// Connects anew, and reads everything.
  void reload_all();
  /// Reads what has changed, after an answer to something that was asked then.
  void catch_up(Time asked_at);

 private:
  void note_answer();
  void reload_agents(const Strings& ids);
  void reload_tasks(const Strings& ids);

  StateTables& tables_;
  Directory& directory_;
  LeaderState& leader_state_;
  AccountReloader& reloader_;
};

}  // namespace tbhub::master
