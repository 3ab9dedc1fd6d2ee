#pragma once

#include "agent/job/rank_profiler.hpp"

namespace tbhub::agent {

/// While it is on, measures a rank on a thread of its own and writes the scalars among the rank's logs. No
/// call blocks.
class RankMonitor {
 public:
  RankMonitor(const RankContext& context, const RankFiles& files, const RankProfiler& profiler, Reporter& reporter);

  void set_on(bool is_on);
  [[nodiscard]] protocol::RankSample sample() const;

 private:
  void work(const std::stop_token& stop);
  /// Returns once it is turned off.
  void measure_while_on(const std::stop_token& stop);
  /// Returns whether it is still on.
  bool rest(Duration duration, const std::stop_token& stop);

  const RankContext& context_;
  const RankFiles& files_;
  const RankProfiler& profiler_;
  Reporter& reporter_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_on_ = false;
  protocol::RankSample latest_;
  Fd file_;
  std::jthread thread_;
};

}  // namespace tbhub::agent
