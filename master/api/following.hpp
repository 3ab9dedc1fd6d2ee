#pragma once

#include <condition_variable>
#include <thread>

#include "master/api/call.hpp"

namespace tbhub::master::api {

/// Turns a handler into a stream of lines: its answer now, and again whenever that has changed.
class Followers {
 public:
  explicit Followers(Services& master);

  /// Blocks, and throws what the handler's first call does.
  http::Response follow(const Call& call, http::Response (*handler)(const Call&));
  /// Finishes the lines that are due, and makes no more.
  void stop() { workers_.stop(); }

 private:
  class Stream;
  void wait(std::weak_ptr<Stream> stream);
  void run(const std::stop_token& stop);

  Services& master_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<std::weak_ptr<Stream>> waiting_;
  /// A user has one thread, because one change makes all of their streams due at once.
  WorkerPool workers_{4, 4096, 1};
  std::jthread thread_;
};

}  // namespace tbhub::master::api
