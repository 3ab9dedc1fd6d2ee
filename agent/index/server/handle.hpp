#pragma once

#include <thread>

#include "agent/index/child/child.hpp"
#include "agent/index/server/messages.hpp"

namespace tbhub::agent::data {

/// The agent's end of a board's data server. One thread uses it. Calls block and throw. The next call after a
/// failure starts another server, and requests wait for that one in the socket's queue.
class DataServerHandle {
 public:
  /// `socket` is created at the first start. `ended` is called, on another thread, when a server ends by
  /// itself.
  DataServerHandle(Path socket, std::int64_t memory_bytes, std::function<void()> ended)
      : socket_(std::move(socket)), memory_bytes_(memory_bytes), ended_(std::move(ended)) {}

  [[nodiscard]] bool is_running() const { return running_ && !running_->child.process().wait_for_exit({}); }
  /// Starts the server ahead of the first `show`.
  void start(const std::stop_token& stop);

  struct File {
    std::string path;
    bool is_reported = false;
    std::size_t source = 0;
    Indexed indexed;
  };
  /// Once this returns, the server answers requests from these files.
  Counts show(std::vector<File> files, const Completeness& completeness, const std::stop_token& stop);

 private:
  struct Running {
    Running(std::int64_t memory_bytes, const std::function<void()>& ended);
    Running(const Running&) = delete;
    ~Running();

    Child child;
    /// The indexes that the server has, with the server's numbers for them.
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
