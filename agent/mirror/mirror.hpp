#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "agent/mirror/experiment_sync.hpp"

namespace tbhub::agent {

/// Keeps a board's tree up to date. Each source has a thread, so one that hangs holds up no other.
class Mirror {
 public:
  /// `changed` is called from those threads after each pass, and never after the mirror's end.
  Mirror(const std::vector<protocol::SourceSpec>& sources, const PathRules& rules, const FetchFeed& feed,
         Path tree, Path staging, std::function<void()> changed);
  Mirror(const Mirror&) = delete;
  ~Mirror();

  [[nodiscard]] std::vector<protocol::SourceStatus> statuses() const;
  [[nodiscard]] bool first_pass_done() const;
  [[nodiscard]] bool has_events() const;
  /// Whether the loader must start afresh, because of a change since the last call.
  bool take_reload();
  /// The master's feed has news.
  void refresh();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::vector<std::jthread> threads_;
};

}  // namespace tbhub::agent
