#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>

#include "common/base/mutex.hpp"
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

  /// Counts a board of that owner as starting, before and after the gate too, until the result is dropped.
  std::shared_ptr<void> note_starting(int owner_id);
  std::ptrdiff_t count_starting(int owner_id);

 private:
  void leave(int owner_id, std::list<Time>::iterator start);

  Duration longest_start_;
  Mutex mutex_;
  Condition has_room_;
  /// By owner, the times at which the starts under way began, oldest first.
  std::map<int, std::list<Time>> starts_ GUARDED_BY(mutex_);
  /// By owner, the token that each starting board holds a share of.
  std::map<int, std::weak_ptr<void>> starting_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
