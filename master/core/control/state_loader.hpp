#pragma once

#include "master/core/control/account_reloader.hpp"
#include "master/core/control/directory.hpp"

namespace tbhub::master {

/// Loads what other masters have stored into this master's memory. Only the control thread uses it.
class StateLoader {
 public:
  StateLoader(StateTables& tables, Directory& directory, LeaderState& leader_state, AccountReloader& reloader)
      : tables_(tables), directory_(directory), leader_state_(leader_state), reloader_(reloader) {}

  /// Connects anew, and reads everything.
  void reload_all();
  /// Reads the changes whose notifications arrived with the answer to a query sent at `asked_at`.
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
