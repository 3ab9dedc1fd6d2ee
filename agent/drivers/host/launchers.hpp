#pragma once

#include <atomic>
#include <map>

#include "agent/drivers/driver.hpp"
#include "common/base/mutex.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {

/// The boards that are processes of this machine. Each leads a session of its own and prints to a named pipe
/// in its folder, so it outlives the agent. The calls are those of `Driver`.
class Launchers {
 public:
  /// Finds the boards that an earlier agent left running.
  explicit Launchers(Path boards_folder);

  [[nodiscard]] BoardFolder folder_of(const std::string& id) const { return {boards_folder_ / id}; }
  /// The command's arguments must include the launcher and the host's paths of the board's two folders,
  /// because the next agent knows the process by those.
  void start(const std::string& id, Command command);
  [[nodiscard]] bool has(const std::string& id) const { return find(id) != nullptr; }
  std::optional<Ending> follow(const std::string& id, const Driver::Output& output,
                               const std::stop_token& stop);
  void remove(const std::string& id);
  [[nodiscard]] protocol::Usage usage(const std::string& id) const;
  [[nodiscard]] Strings list() const;

 private:
  struct Launcher {
    Launcher(Process leader, Fd pipe) : process(std::move(leader)), output(std::move(pipe)) {}
    /// Call this once the leader has ended. Its group may live on, as a sandbox does.
    std::optional<int> kill_group_and_reap() const;

    Process process;
    Fd output;
    mutable std::atomic<bool> is_group_killed = false;
  };

  [[nodiscard]] Path pipe_of(const std::string& id) const { return boards_folder_ / id / "output"; }
  [[nodiscard]] Fd open_output(const std::string& id) const;
  [[nodiscard]] std::shared_ptr<const Launcher> find(const std::string& id) const;
  /// Returns the ID of the board that a process belongs to, or nothing. `leader` leads its session.
  [[nodiscard]] std::string board_of(const Path& proc_folder, pid_t leader) const;

  Path boards_folder_;
  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Launcher>> launchers_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
