#pragma once

#include "master/agents/links.hpp"

namespace tbhub::master {

/// Tells agents when an experiment that one of their boards shows has changed, so that they need not poll.
class Refresher {
 public:
  Refresher(Links& links, const Directory& directory);
  /// Never blocks.
  void experiment_changed(int id);

 private:
  void run(const std::stop_token& stop);

  Links& links_;
  const Directory& directory_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::set<int> changed_;
  std::jthread thread_;
};

}  // namespace tbhub::master
