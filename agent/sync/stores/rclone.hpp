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

/// An `rclone rcd`, which runs for as long as this object lives and is started again if it dies. Its
/// API can run commands, so it has only a socket in a private folder, and a password. Calls block.
class Rclone {
 public:
  /// An empty `program` means the one that `deploy/setup` installed, or else the one in `PATH`.
  Rclone(std::string program, const Path& folder);

  http::Response send(http::Request request, const http::FetchOptions& options);
  http::Response call(const std::string& command, const Json& arguments, const http::FetchOptions& options);
  /// Tells it of a store, through the socket, and returns the name to use for that.
  std::string remote_for(const Json& definition, const std::stop_token& stop);
  /// It keeps what it once read from a credentials file, also after that has been renewed.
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

/// Keeps one rclone for all who need one, and none while nobody does.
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
