#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace tbhub::agent {

/// Lets each user start only a few containers at a time. Importing TensorBoard takes a core, so a hundred at
/// once would hold up everybody's boards. Any thread may call it.
class StartGate {
 public:
  /// Blocks until the owner may start one more, and calls `waiting` first if that is not at once. The result
  /// is to be dropped when the container has come up, and is null if the wait was stopped.
  std::shared_ptr<void> enter(int owner_id, const std::function<void()>& waiting,
                              const std::stop_token& stop);

 private:
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::map<int, std::size_t> starting_;
};

}  // namespace tbhub::agent
