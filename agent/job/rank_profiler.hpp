#pragma once

#include <deque>

#include "agent/job/profiling/hook_socket.hpp"
#include "agent/job/profiling/traces.hpp"
#include "agent/job/rank_files.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// Carries out the captures of one rank, on a thread of its own. Only `finish` blocks.
class RankProfiler {
 public:
  RankProfiler(const RankContext& context, const RankFiles& files, Reporter& reporter);

  /// An order with no ID ends the capture that is open.
  void obey(const protocol::CaptureOrder& order);
  /// Stores the traces that the rank finished. Call it once the rank has ended.
  void finish(const std::stop_token& stop);
  [[nodiscard]] StepRate step_rate() const;
  /// Whether the rank keeps too much in the hook folder.
  [[nodiscard]] bool is_overfull() const { return is_overfull_; }

 private:
  void work(const std::stop_token& stop);
  void advance(bool has_rank_ended, const std::stop_token& stop);
  void begin(const protocol::CaptureOrder& order);
  void refuse_if_short_of_memory() const;
  void check_traces(bool has_rank_ended, const std::stop_token& stop);
  [[nodiscard]] protocol::TraceFile store(const Fd& trace, std::size_t index,
                                          const std::stop_token& stop) const;
  void report(protocol::RankCapture result);
  void close();
  void clean_up();

  const RankContext& context_;
  const RankFiles& files_;
  Reporter& reporter_;
  /// Why there is no socket.
  std::string socket_error_;
  std::unique_ptr<HookSocket> socket_;

  mutable Mutex mutex_;
  Condition changed_;
  protocol::CaptureOrder wanted_ GUARDED_BY(mutex_);

  // The last capture that was begun.
  int id_ = 0;
  bool is_open_ = false;
  CaptureTimes times_;
  std::size_t finished_ = 0;
  protocol::RankCapture result_;
  /// The folders of closed captures, and when no trainer can still be busy with them.
  std::deque<std::pair<std::string, Time>> old_folders_;
  Time cleaned_at_;
  std::atomic<bool> is_overfull_ = false;
  std::jthread thread_;
};

}  // namespace tbhub::agent
