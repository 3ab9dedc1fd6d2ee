#pragma once

#include <unordered_map>

#include "common/base/mutex.hpp"
#include "common/base/worker_pool.hpp"
#include "common/http/server.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

/// The agent's one port. It takes requests only from masters, so nobody walks around the login, and relays
/// each to a board's TensorBoard or its data server. That makes it the one place that sees all of a board's
/// activity.
class Gateway {
 public:
  Gateway(const http::Address& address, std::string secret,
          std::shared_ptr<const http::Certificate> certificate);
  ~Gateway();

  [[nodiscard]] int port() const { return server_.port(); }
  struct Sockets {
    Path tensorboard;
    Path data_server;
    /// TensorBoard then answers all of its page's requests itself.
    bool uses_python_loader = false;
    /// The folder of the board's files, of which a master may take a snapshot.
    Path tree;
  };
  /// `scalar_samples` is what the board's `--samples_per_plugin` says.
  void add(const std::string& allocation_id, const Sockets& sockets,
           std::optional<std::int64_t> scalar_samples);
  /// The result expires when the last of its requests has ended.
  std::weak_ptr<const void> remove(const std::string& allocation_id);

  /// Returns nothing if the allocation does not serve.
  std::optional<protocol::Idleness> close_if_idle(const protocol::CloseIfIdle& order);
  void reopen(const std::string& allocation_id);
  void reopen_all();

 private:
  struct Upstreams {
    http::Upstream tensorboard;
    http::Upstream data_server;
    bool uses_python_loader = false;
    Path tree;
  };
  struct Entry {
    std::shared_ptr<const Upstreams> upstreams;
    std::string scalar_samples;
    std::shared_ptr<http::Activity> activity;
    bool is_closed = false;
  };

  http::Action route(const http::Request& request);
  http::Handle read_tree(std::shared_ptr<const Upstreams> upstreams);

  std::string secret_;
  mutable SharedMutex mutex_;
  std::unordered_map<std::string, Entry> boards_ GUARDED_BY(mutex_);
  WorkerPool tree_readers_{4, 256};
  http::Server server_;
};

}  // namespace tbhub::agent
