#pragma once

#include "master/cluster/links.hpp"

namespace tbhub::master {

/// Tells agents when a board's sources may have changed, so that they can otherwise poll seldom.
class Refresher {
 public:
  Refresher(Links& links, const Directory& directory);
  /// No call blocks.
  void experiment_changed(int id);
  void upload_changed(const std::string& id);
  void page_loaded(const std::string& board_id);

 private:
  void run(const std::stop_token& stop);

  Links& links_;
  const Directory& directory_;
  Mutex mutex_;
  Condition arrived_;
  std::set<int> changed_ GUARDED_BY(mutex_);
  std::set<std::string> uploads_ GUARDED_BY(mutex_);
  std::set<std::string> loaded_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace tbhub::master
