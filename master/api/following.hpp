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

 private:
  class Stream;
  void wait(std::weak_ptr<Stream> stream);
  void run(const std::stop_token& stop);

  Services& master_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<std::weak_ptr<Stream>> waiting_;
  std::jthread thread_;
};

}  // namespace tbhub::master::api
