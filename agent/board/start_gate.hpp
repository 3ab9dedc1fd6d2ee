#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "common/base/time.hpp"

namespace tbhub::agent {

/// Lets each user start only a few containers at a time. Importing TensorBoard takes a core, so a hundred at
/// once would hold up everybody's boards. Any thread may call it.
class StartGate {
 public:
  /// A start that takes longer is not just importing, and no longer holds up its owner's other boards.
  explicit StartGate(Duration longest_start = 15s) : longest_start_(longest_start) {}

  /// Blocks until the owner may start one more, and calls `waiting` first if that is not at once. The result
  /// is to be dropped when the container has come up, and is null if the wait was stopped.
  std::shared_ptr<void> enter(int owner_id, const std::function<void()>& waiting,
                              const std::stop_token& stop);

 private:
  Duration longest_start_;
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  /// By owner, when each start under way began, oldest first.
  std::map<int, std::list<Time>> starts_;
};

}  // namespace tbhub::agent
