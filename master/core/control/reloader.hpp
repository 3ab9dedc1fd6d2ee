#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "master/core/control/standing.hpp"
#include "master/core/store/state_store.hpp"

namespace tbhub::master {

/// Reads changed users and credentials again, on a thread of its own, because their number grows with logins.
/// Only then has the master caught up.
class Reloader {
 public:
  /// Each takes the keys of the rows to read again, or none for all.
  struct Reloads {
    std::function<void(const Strings& user_ids)> accounts;
    std::function<void(const Strings& digests)> credentials;
  };

  Reloader(Standing& standing, Reloads reloads);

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

  Standing& standing_;
  Reloads reloads_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Work waiting_;
  Time asked_at_;
  bool is_reading_ = false;
  std::jthread thread_;
};

}  // namespace tbhub::master
