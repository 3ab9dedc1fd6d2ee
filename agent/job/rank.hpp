#pragma once

#include <condition_variable>
#include <thread>

#include "agent/job/rank_monitor.hpp"
#include "agent/job/capture_record.hpp"

namespace tbhub::agent {

/// Takes one rank of a job from wherever its record says it is to its end, on a thread of its own. It does
/// nothing before its first order, as the record holds no credentials. Destroying it leaves the rank running.
/// No other call blocks.
class RankSupervisor {
 public:
  RankSupervisor(const RankContext& context, std::string id, RankRecord record);
  ~RankSupervisor();

  Reporter& reporter() { return reporter_; }
  void obey(const protocol::RunJob& order);
  /// Stops it, and deletes its files once they are uploaded.
  void release();
  /// Nothing unless it runs.
  [[nodiscard]] std::optional<protocol::RankSample> sample() const;
  [[nodiscard]] bool released() const;
  [[nodiscard]] bool finished() const { return finished_; }

 private:
  /// What other threads tell the supervisor's.
  struct News {
    std::shared_ptr<const protocol::RunJob> order;
    bool is_stopping = false;
    bool is_released = false;
    bool is_leaving = false;
    bool has_ended = false;
  };

  void tell(const std::function<void(News&)>& change);
  /// Also returns when the agent is leaving.
  News await(const std::function<bool(const News&)>& is_enough, Duration limit = Duration::max()) const;
  [[nodiscard]] News news() const;

  void run();
  /// Returns whether it came to the end.
  bool see_through(const protocol::RunJob& order);
  /// Returns whether it was started.
  bool start(const RankFiles& files);
  /// Nothing if the agent is leaving.
  std::optional<protocol::Exit> watch(RankFiles& files, Uploader& uploader, RankProfiler& profiler);
  /// From then on these hear each order. Null ends that.
  void attach(RankProfiler* profiler, RankMonitor* monitor);
  /// With the mutex held.
  void pass_on_order();
  void signal(bool is_polite);
  [[nodiscard]] protocol::Exit exit_of(const Ending& ending, const protocol::RunJob& order);
  bool remove_container();
  bool upload_the_rest(RankFiles& files, Uploader& uploader, protocol::Exit& exit);

  const RankContext& context_;
  std::string id_;
  Path folder_;
  RankRecord record_;
  Reporter reporter_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  News news_;
  RankProfiler* profiler_ = nullptr;
  RankMonitor* monitor_ = nullptr;
  /// Ends its preparation.
  std::stop_source interrupt_;
  std::stop_source departure_;
  std::atomic<bool> finished_ = false;
  std::jthread thread_;
};

}  // namespace tbhub::agent
