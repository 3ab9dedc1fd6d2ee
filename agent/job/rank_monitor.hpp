#pragma once

#include "agent/job/rank_profiler.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// While it is switched on, measures a rank on a thread of its own and writes the scalars among the rank's
/// logs. No call blocks.
class RankMonitor {
 public:
  RankMonitor(const RankContext& context, const RankFiles& files, const RankProfiler& profiler,
              Reporter& reporter);

  void set_on(bool is_on);
  [[nodiscard]] protocol::RankSample sample() const;

 private:
  void work(const std::stop_token& stop);
  /// Returns once the monitor is switched off.
  void measure_while_on(const std::stop_token& stop);
  /// Returns whether the monitor is still on.
  bool wait_while_on(Duration duration, const std::stop_token& stop);

  const RankContext& context_;
  const RankFiles& files_;
  const RankProfiler& profiler_;
  Reporter& reporter_;
  mutable Mutex mutex_;
  Condition changed_;
  bool is_on_ GUARDED_BY(mutex_) = false;
  protocol::RankSample latest_ GUARDED_BY(mutex_);
  Fd file_;
  std::jthread thread_;
};

}  // namespace tbhub::agent
