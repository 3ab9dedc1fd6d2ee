#pragma once

#include <thread>

#include "common/base/worker_pool.hpp"
#include "master/http/call.hpp"
#include "master/http/route.hpp"
#include "master/http/user_load.hpp"

namespace tbhub::master {

/// Turns a handler into a stream of lines: its answer now, and again whenever that has changed.
class LiveStreams {
 public:
  explicit LiveStreams(UserLoad& load);

  /// Blocks, and throws what the handler's first call throws. The handler must outlive the stream.
  http::Response follow(const Call& call, const Handler& handler);
  /// Finishes the lines that are due, and makes no more.
  void stop() { workers_.stop(); }

 private:
  class Stream;
  void wait(std::weak_ptr<Stream> stream);
  void run(const std::stop_token& stop);

  UserLoad& load_;
  Mutex mutex_;
  Condition arrived_;
  std::vector<std::weak_ptr<Stream>> waiting_ GUARDED_BY(mutex_);
  /// A user has one thread, because one change makes all of their streams due at once.
  WorkerPool workers_{4, 4096, 1};
  std::jthread thread_;
};

}  // namespace tbhub::master
