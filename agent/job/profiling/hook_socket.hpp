#pragma once

#include <functional>
#include <thread>

#include "agent/job/profiling/trainers.hpp"
#include "common/base/files.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// Returns the symlink through which both the agent and the rank reach the hook folder. Kineto ignores a
/// reply from any other path, and has room for only 54 bytes.
Path short_path_of(const Path& hook_folder);
/// Deletes that symlink.
void remove_short_path(const Path& hook_folder);

/// The socket that one rank's trainers poll. The rank may do what it likes to the rest of the folder. A
/// trainer waits only 50 ms for its reply, so replies come from a thread that does nothing else.
class HookSocket {
 public:
  explicit HookSocket(const Path& hook_folder);

  /// `work` must not block.
  void with_trainers(const std::function<void(Trainers&)>& work);

 private:
  void serve(const std::stop_token& stop);
  void answer_one();
  void send(std::string_view sender, std::string_view reply) const;

  Fd folder_;
  std::string short_path_;
  Fd socket_;
  Mutex mutex_;
  Trainers trainers_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace tbhub::agent
