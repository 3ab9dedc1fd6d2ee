#pragma once

#include <memory>
#include <set>
#include <thread>

#include "common/base/files.hpp"
#include "common/base/json.hpp"
#include "common/base/mutex.hpp"
#include "common/base/process.hpp"
#include "common/http/client.hpp"

namespace tbhub::agent {

/// An empty setting means tbhub's own rclone, or else the one in `PATH`. Returns an empty path if none can be
/// run.
Path find_rclone(const std::string& configured);

/// Runs `rclone rcd` for as long as this object lives, and restarts it if it dies. rclone's API can run
/// commands, so it listens only on a socket in a private folder, and needs a password. Calls block.
class Rclone {
 public:
  Rclone(std::string program, const Path& folder);

  http::Response send(http::Request request, const http::FetchOptions& options);
  http::Response call(const std::string& command, const Json& arguments, const http::FetchOptions& options);
  /// Defines a remote through the socket, and returns the remote's name.
  std::string remote_for(const Json& definition, const std::stop_token& stop);
  /// Clears rclone's cache, which keeps what it once read from a credentials file even after the file is
  /// renewed.
  void reread_credentials();

 private:
  void supervise(const std::stop_token& stop);
  void run_once(const std::stop_token& stop);
  [[nodiscard]] http::Address address() const;
  [[nodiscard]] bool is_reachable() const;
  void set_state(bool ready, std::string problem);

  std::string program_;
  Fd folder_;
  std::string socket_name_;
  std::string password_;

  Mutex mutex_;
  Condition changed_;
  bool ready_ GUARDED_BY(mutex_) = false;
  std::string problem_ GUARDED_BY(mutex_);
  Time reread_at_ GUARDED_BY(mutex_);
  /// The remotes that the running process knows.
  std::set<std::string> remotes_ GUARDED_BY(mutex_);
  /// This mutex guards no member. It keeps two threads from defining a remote at once, and is taken first.
  Mutex define_mutex_;
  std::jthread thread_;
};

/// Keeps one rclone for all who need it, and none while nobody does.
class SharedRclone {
 public:
  SharedRclone(std::string program, Path folder);
  std::shared_ptr<Rclone> get();

 private:
  std::string program_;
  Path folder_;
  Mutex mutex_;
  std::weak_ptr<Rclone> current_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
