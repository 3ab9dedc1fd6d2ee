#pragma once

#include "master/agents/links.hpp"

namespace tbhub::master {

/// Tells agents when to expect news for a board, so that they can poll seldom.
class Refresher {
 public:
  Refresher(Links& links, const Directory& directory);
  /// Neither blocks.
  void experiment_changed(int id);
  void page_loaded(const std::string& board_id);

 private:
  void run(const std::stop_token& stop);

  Links& links_;
  const Directory& directory_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::set<int> changed_;
  std::set<std::string> loaded_;
  std::jthread thread_;
};

}  // namespace tbhub::master
