#pragma once

#include <atomic>
#include <thread>

#include "agent/gateway/gateway.hpp"
#include "agent/launcher/channel.hpp"
#include "agent/mirror/mirror.hpp"
#include "agent/runner/record.hpp"
#include "agent/runner/reporter.hpp"
#include "agent/runner/warm_pool.hpp"
#include "agent/runtime/runtime.hpp"

namespace tbhub::agent {

/// What all allocations on an agent share.
struct Host {
  Runtime& runtime;
  Gateway& gateway;
  Cache& cache;
  Path state_dir;
  SendToMaster send;
  FetchFeed feed;
  AskVisibility ask_visibility;

  [[nodiscard]] Path allocations() const { return state_dir / "allocations"; }
};

/// Takes one allocation from wherever its record says it is to its end, on a thread of its own.
/// Destroying it leaves the container running, for the next agent to adopt. No other call blocks.
class Supervisor {
 public:
  /// Adopts an allocation.
  Supervisor(const Host& host, Record record);
  /// Starts one, in the warm container if there is one.
  Supervisor(const Host& host, const protocol::AllocationSpec& spec, std::optional<WarmContainer> warm);
  ~Supervisor();

  Reporter& reporter() { return reporter_; }
  /// An adopted allocation reads no source before this, as its record holds no credentials.
  void show(const protocol::AllocationSpec& spec);
  void refresh();
  /// If patient, it lets the requests in flight finish first.
  void stop(bool patient);
  /// Stops it, and deletes its files.
  void release();
  [[nodiscard]] const std::string& container_id() const { return record_.container_id; }
  [[nodiscard]] bool released() const { return released_; }
  [[nodiscard]] bool finished() const { return finished_; }

 private:
  Supervisor(const Host& host, Record record, std::optional<LauncherChannel> launcher,
             std::optional<Mirror::Sources> sources);

  void run();
  /// Nothing if the agent is leaving.
  std::optional<protocol::Exit> run_container();
  void pass_on_orders(Mirror& mirror);
  std::optional<protocol::Exit> watch(Mirror& mirror, LauncherChannel& launcher);
  void direct(Mirror& mirror, LauncherChannel& launcher);
  void open_to_requests() const;
  [[nodiscard]] protocol::Exit exit_of(const Ending& ending) const;
  void close_to_requests();
  bool remove_container();
  void wake() const;
  void wait(Time until, int descriptor = -1) const;

  const Host& host_;
  Record record_;
  AllocationFolder folder_;
  Reporter reporter_;
  Fd wakeup_;
  /// Requested by both `stop` and the destructor.
  std::stop_source interrupt_;
  std::optional<LauncherChannel> warm_launcher_;
  std::mutex mutex_;
  std::optional<Mirror::Sources> asked_;
  std::atomic<bool> has_news_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> patient_ = false;
  std::atomic<bool> leaving_ = false;
  std::atomic<bool> released_ = false;
  std::atomic<bool> finished_ = false;
  std::jthread thread_;
};

}  // namespace tbhub::agent
