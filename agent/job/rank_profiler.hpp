#pragma once

#include <deque>

#include "agent/job/profiling/hook_socket.hpp"
#include "agent/job/profiling/traces.hpp"
#include "agent/job/rank_files.hpp"

namespace tbhub::agent {

/// Sees the captures of one rank through, on a thread of its own. Only `finish` blocks.
class RankProfiler {
 public:
  RankProfiler(const RankContext& context, const RankFiles& files, Reporter& reporter);

  /// An order with no ID ends the one that is open.
  void obey(const protocol::CaptureOrder& order);
  /// For when the rank has ended: stores what it finished.
  void finish(const std::stop_token& stop);
  [[nodiscard]] StepPace pace() const;
  /// Whether the rank keeps too much in the hook folder.
  [[nodiscard]] bool is_overfull() const { return is_overfull_; }

 private:
  void work(const std::stop_token& stop);
  void advance(bool has_rank_ended, const std::stop_token& stop);
  void begin(const protocol::CaptureOrder& order);
  void refuse_if_short_of_memory() const;
  void look(bool has_rank_ended, const std::stop_token& stop);
  [[nodiscard]] protocol::TraceFile store(const Fd& trace, std::size_t index,
                                          const std::stop_token& stop) const;
  void report(protocol::RankCapture result);
  void close();
  void tidy();

  const RankContext& context_;
  const RankFiles& files_;
  Reporter& reporter_;
  /// Why there is no socket.
  std::string trouble_;
  std::unique_ptr<HookSocket> socket_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  protocol::CaptureOrder wanted_;

  // The last capture that was begun.
  int id_ = 0;
  bool is_open_ = false;
  CaptureTimes times_;
  std::size_t finished_ = 0;
  protocol::RankCapture result_;
  /// The folders of closed captures, and when no trainer can still be busy with them.
  std::deque<std::pair<std::string, Time>> litter_;
  Time tidied_at_;
  std::atomic<bool> is_overfull_ = false;
  std::jthread thread_;
};

}  // namespace tbhub::agent
