#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace tbhub {

/// Runs work that may block, on threads that start when they are first needed. The owners of the work take
/// turns, so that one who submits much delays only their own.
class WorkerPool {
 public:
  struct Ticket {
    /// A named owner gets at most half of the room that others leave in the queue.
    std::string owner;
    /// If given, no two pieces of work with this key run at once, and their owners take turns at it.
    std::string lock_key;
  };

  WorkerPool(std::size_t max_threads, std::size_t max_waiting, std::size_t max_threads_per_owner = SIZE_MAX)
      : max_threads_(max_threads), max_waiting_(max_waiting), max_threads_per_owner_(max_threads_per_owner) {}
  ~WorkerPool() { stop(); }

  /// False if the queue is full or the pool has stopped.
  [[nodiscard]] bool submit(const Ticket& ticket, std::function<void()> work);
  [[nodiscard]] bool submit(std::function<void()> work) { return submit({}, std::move(work)); }
  /// Finishes what was accepted, and refuses the rest.
  void stop();

 private:
  struct Owner {
    /// By lock key.
    std::map<std::string, std::deque<std::function<void()>>> queues;
    /// The keys of those queues, in the order of their turns.
    std::list<std::string> turns;
    std::size_t waiting = 0;
    std::size_t running = 0;
    std::uint64_t served_at = 0;
  };
  using Owners = std::map<std::string, Owner>;
  struct Lock {
    bool is_held = false;
    /// The owners who wait for it, in the order of their turns.
    std::list<const Owner*> line;
  };

  void run();
  // These four need the mutex held.
  /// The owner whose turn it is, or the end if no work can begin.
  Owners::iterator next_owner();
  std::list<std::string>::iterator next_key(Owner& owner) const;
  std::function<void()> take(Owner& owner, std::list<std::string>::iterator key);
  void wake_a_thread();

  std::size_t max_threads_;
  std::size_t max_waiting_;
  std::size_t max_threads_per_owner_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Owners owners_;
  /// By key, while it is held or waited for.
  std::map<std::string, Lock> locks_;
  std::size_t waiting_ = 0;
  std::uint64_t served_ = 0;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace tbhub
