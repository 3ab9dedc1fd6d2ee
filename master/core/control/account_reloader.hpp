#pragma once

#include <set>
#include <thread>

#include "master/core/control/leader_state.hpp"
#include "master/core/tables/state_tables.hpp"

namespace tbhub::master {

/// Reloads changed users and credentials on a thread of its own, because their number grows with logins. The
/// master counts as caught up only after the reload.
class AccountReloader {
 public:
  /// Each function takes the keys of the rows to reload, or none for all.
  struct Reloads {
    std::function<void(const Strings& user_ids)> accounts;
    std::function<void(const Strings& digests)> credentials;
  };

  AccountReloader(LeaderState& leader_state, Reloads reloads);

  /// Blocks until everything is loaded.
  void reload_all();
  /// Queues the notifications that arrived with the answer to a query sent at `asked_at`. Never blocks.
  void request(const Notifications& notifications, Time asked_at);
  /// Blocks until the queued reloads are done, or for `limit`.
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
  /// Returns whether the reload succeeded.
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
