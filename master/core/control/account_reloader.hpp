#pragma once

#include <set>
#include <thread>

#include "master/core/control/leader_state.hpp"
#include "master/core/tables/state_tables.hpp"

namespace tbhub::master {

/// Reads changed users and credentials again, on a thread of its own, because their number grows with logins.
/// Only then has the master caught up.
class AccountReloader {
 public:
  /// Each takes the keys of the rows to read again, or none for all.
  struct Reloads {
    std::function<void(const Strings& user_ids)> accounts;
    std::function<void(const Strings& digests)> credentials;
  };

  AccountReloader(LeaderState& leader_state, Reloads reloads);

  /// Blocks.
  void reload_all();
  /// For the notices that came with the answer to something that was asked then. Never blocks.
  void request(const Notices& notices, Time asked_at);
  /// Blocks until what has been requested is read, or for the limit.
  void wait(Duration limit);
  void stop() { thread_ = {}; }

 private:
  struct Work {
    std::set<std::string> users;
    bool has_workspaces = false;
    std::set<std::string> credentials;

    [[nodiscard]] bool empty() const { return users.empty() && !has_workspaces && credentials.empty(); }
  };

  void run(const std::stop_token& stop);
  /// Returns whether it succeeded.
  bool reload(const Work& work) const;

  LeaderState& leader_state_;
  Reloads reloads_;
  Mutex mutex_;
  Condition changed_;
  Work waiting_ GUARDED_BY(mutex_);
  Time asked_at_ GUARDED_BY(mutex_);
  bool is_reading_ GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace tbhub::master
