#pragma once

#include <thread>

#include "agent/index/child/child.hpp"
#include "agent/index/server/messages.hpp"

namespace tbhub::agent::data {

/// The agent's end of a board's data server. One thread uses it. Calls block and throw, and the next call
/// after a failure starts another server, for which requests wait in the socket's queue.
class DataServerHandle {
 public:
  /// It makes `socket` once it needs it. `ended` is called, from another thread, when a server ends unasked.
  DataServerHandle(Path socket, std::int64_t memory_bytes, std::function<void()> ended)
      : socket_(std::move(socket)), memory_bytes_(memory_bytes), ended_(std::move(ended)) {}

  [[nodiscard]] bool is_running() const { return running_ && !running_->child.process().wait_for_exit({}); }
  /// Starts it ahead of the first `show`.
  void start(const std::stop_token& stop);

  struct File {
    std::string path;
    bool is_reported = false;
    std::size_t source = 0;
    Indexed indexed;
  };
  /// When it returns, requests are answered from these files.
  Counts show(std::vector<File> files, const std::stop_token& stop);

 private:
  struct Running {
    Running(std::int64_t memory_bytes, const std::function<void()>& ended);
    Running(const Running&) = delete;
    ~Running();

    Child child;
    /// Those that it has, with its numbers for them.
    std::map<std::shared_ptr<const Fd>, std::size_t> indexes;
    std::size_t indexes_sent = 0;
    std::jthread watcher;
  };

  Path socket_;
  std::int64_t memory_bytes_;
  std::function<void()> ended_;
  Fd listener_;
  std::optional<Running> running_;
};

}  // namespace tbhub::agent::data
