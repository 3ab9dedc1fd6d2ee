#pragma once

#include <map>

#include "common/base/mutex.hpp"
#include "common/metrics/metrics.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

/// Works out an agent's gauges from what passes its link, whatever its runtime. Any thread may call it.
class Gauges {
 public:
  void note_sent(const protocol::AgentMessage& message);
  void note_received(const protocol::MasterMessage& message);
  std::vector<metrics::Gauge> readings(Time time);

 private:
  Mutex mutex_;
  /// For each board, when the source that is furthest behind was last read.
  std::map<std::string, std::optional<Time>> boards_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
