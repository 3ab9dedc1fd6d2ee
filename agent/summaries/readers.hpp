#pragma once

#include "agent/gateway/gateway.hpp"
#include "agent/sync/mirror/mirror.hpp"

namespace tbhub::agent {

/// A reader is a mirror with no TensorBoard. The master opens one, fetches trials' summaries from it through
/// the gateway, and closes it. No call blocks.
class Readers {
 public:
  struct Context {
    Gateway& gateway;
    Cache& cache;
    Path state_dir;
    std::function<void(const protocol::AgentMessage&)> send;
    AskVisibility ask_visibility;
  };

  explicit Readers(Context context);

  void open(protocol::OpenReader order);
  void close(const std::string& reader_id);
  /// The leader that opened the readers cannot close them once its link is lost.
  void close_all();

 private:
  class Reader;

  void run(const std::stop_token& stop);
  void note_change();

  Context context_;
  Mutex mutex_;
  Condition changed_;
  bool has_changes_ GUARDED_BY(mutex_) = false;
  /// The IDs of the readers that are to be open.
  std::set<std::string> wanted_ GUARDED_BY(mutex_);
  std::vector<protocol::OpenReader> new_orders_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace tbhub::agent
