#pragma once

#include "agent/allocation/local_workload.hpp"
#include "agent/allocation/table.hpp"
#include "agent/job/rank_monitor.hpp"

namespace tbhub::agent {

NewAllocation begin_rank(const RankContext& context, const std::string& id);
/// Adds the ranks that the state directory records to the table.
void adopt_ranks(const RankContext& context, AllocationTable& table);

/// One rank of a job: its container, its folders and their uploads, its profiler and its monitor.
class Rank final : public LocalWorkload {
 public:
  Rank(const RankContext& context, const std::string& id);

  void handle(const protocol::MasterMessage& message) override;
  std::optional<Event> perform(const Action& action, const Interrupts& interrupts) override;
  Observation observe(const Interrupts& interrupts) override;
  void detach() override;

  /// Returns nothing unless the rank runs. Any thread may call it.
  [[nodiscard]] std::optional<protocol::RankSample> sample() const;

 private:
  using Order = std::shared_ptr<const protocol::RunJob>;

  /// Returns the rank's port.
  int prepare(int port, const std::stop_token& stop);
  Container describe_container() override;
  void log_output(Time time, std::string_view line) override;
  void start_monitor();
  /// Returns whether there was a monitor, and so whether the rank was being watched.
  bool stop_monitor();
  void pass_on_order() REQUIRES(mutex_);
  void signal(bool is_graceful);
  void renew_credentials();
  void upload(const std::stop_token& stop);
  [[nodiscard]] Order latest_order() const;

  const RankContext& context_;
  // These exist from `Open` on.
  std::optional<RankFiles> files_;
  std::optional<Uploader> uploader_;
  std::optional<RankProfiler> profiler_;
  // These exist from `Prepare` on.
  RankPaths paths_;
  Fd port_holder_;

  mutable Mutex mutex_;
  Order latest_order_ GUARDED_BY(mutex_);
  /// Only an order to start is sure to have the peers' ports.
  Order start_order_ GUARDED_BY(mutex_);
  /// While the monitor exists, the link's thread may use it and the profiler.
  std::unique_ptr<RankMonitor> monitor_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
