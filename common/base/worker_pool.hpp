#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "common/base/mutex.hpp"

namespace tbhub {

/// Runs work that may block, on threads that start when they are first needed. The owners of the work take
/// turns, so that one who submits much delays only their own.
class WorkerPool {
 public:
  struct QueueKey {
    /// A named owner gets at most half of the room that others leave in the queue.
    std::string owner;
    /// If the key is not empty, no two pieces of work with this key run at once, and their owners take turns.
    std::string lock_key;
  };

  WorkerPool(std::size_t max_threads, std::size_t max_waiting, std::size_t max_threads_per_owner = SIZE_MAX)
      : max_threads_(max_threads), max_waiting_(max_waiting), max_threads_per_owner_(max_threads_per_owner) {}
  ~WorkerPool() { stop(); }

  /// Returns false if the queue is full or the pool has stopped.
  [[nodiscard]] bool submit(const QueueKey& queue_key, std::function<void()> work);
  [[nodiscard]] bool submit(std::function<void()> work) { return submit({}, std::move(work)); }
  /// Finishes what was accepted, and refuses the rest.
  void stop();

 private:
  struct Owner {
    /// The owner has one queue for each lock key.
    std::map<std::string, std::deque<std::function<void()>>> queues;
    /// The queues' keys, in the order of their turns.
    std::list<std::string> turns;
    std::size_t waiting = 0;
    std::size_t running = 0;
    std::uint64_t served_at = 0;
  };
  using Owners = std::map<std::string, Owner>;
  struct KeyLock {
    bool is_held = false;
    /// The owners who wait for the lock, in the order of their turns.
    std::list<const Owner*> waiters;
  };

  void run();
  /// Returns the owner whose turn it is, or the end if no work can begin.
  Owners::iterator next_owner() REQUIRES(mutex_);
  std::list<std::string>::iterator next_key(Owner& owner) const REQUIRES(mutex_);
  std::function<void()> take(Owner& owner, std::list<std::string>::iterator key) REQUIRES(mutex_);
  void wake_a_thread() REQUIRES(mutex_);

  std::size_t max_threads_;
  std::size_t max_waiting_;
  std::size_t max_threads_per_owner_;
  Mutex mutex_;
  Condition changed_;
  Owners owners_ GUARDED_BY(mutex_);
  /// A key has an entry while its lock is held or waited for.
  std::map<std::string, KeyLock> locks_ GUARDED_BY(mutex_);
  std::size_t waiting_ GUARDED_BY(mutex_) = 0;
  std::uint64_t served_ GUARDED_BY(mutex_) = 0;
  std::vector<std::jthread> threads_ GUARDED_BY(mutex_);
  std::size_t idle_ GUARDED_BY(mutex_) = 0;
  bool stopping_ GUARDED_BY(mutex_) = false;
};

}  // namespace tbhub
