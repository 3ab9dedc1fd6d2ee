#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tbhub {

/// Runs work that may block, on threads that start when they are first needed.
class WorkerPool {
 public:
  WorkerPool(std::size_t max_threads, std::size_t max_waiting)
      : max_threads_(max_threads), max_waiting_(max_waiting) {}
  ~WorkerPool() { stop(); }

  /// False if the queue is full or the pool has stopped.
  [[nodiscard]] bool submit(std::function<void()> work);
  /// Finishes what was accepted, and refuses the rest.
  void stop();

 private:
  void run();

  std::size_t max_threads_;
  std::size_t max_waiting_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> waiting_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace tbhub
