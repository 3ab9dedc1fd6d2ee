#pragma once

#include <atomic>
#include <thread>

#include "agent/gateway/gateway.hpp"
#include "agent/board/launcher/channel.hpp"
#include "agent/allocation/record_file.hpp"
#include "agent/allocation/log/reporter.hpp"
#include "agent/board/start_gate.hpp"
#include "agent/board/warm_pool.hpp"
#include "agent/drivers/driver.hpp"
#include "agent/sync/mirror/mirror.hpp"

namespace tbhub::agent {

/// What all allocations on an agent share.
struct Host {
  Driver& runtime;
  Gateway& gateway;
  Cache& cache;
  Path state_dir;
  SendToMaster send;
  FetchFeed feed;
  AskVisibility ask_visibility;
  std::shared_ptr<StartGate> start_gate = std::make_shared<StartGate>();

  [[nodiscard]] Path allocations() const { return state_dir / "allocations"; }
};

/// Takes one allocation from wherever its record says it is to its end, on a thread of its own.
/// Destroying it leaves the container running, for the next agent to adopt. No other call blocks.
class Supervisor {
 public:
  /// Adopts an allocation.
  Supervisor(const Host& host, Record record);
  /// Starts one, in the warm container if there is one. It is one of several if its owner has
  /// another board starting here.
  Supervisor(const Host& host, const protocol::AllocationSpec& spec, std::optional<WarmContainer> warm,
             bool is_one_of_several = false);
  ~Supervisor();

  Reporter& reporter() { return reporter_; }
  /// An adopted allocation reads no source before this, as its record holds no credentials.
  void show(const protocol::AllocationSpec& spec);
  void refresh();
  /// The requests in flight get a moment to finish first, or if it is patient a long while.
  void stop(bool patient);
  /// Stops it, and deletes its files.
  void release();
  [[nodiscard]] const std::string& container_id() const { return record_.container_id; }
  /// Whether it is one of that user's, and has neither served nor ended yet.
  [[nodiscard]] bool is_starting_for(int owner_id) const {
    return is_starting_ && record_.spec.owner_id == owner_id;
  }
  [[nodiscard]] bool released() const { return released_; }
  [[nodiscard]] bool finished() const { return finished_; }

 private:
  Supervisor(const Host& host, Record record, std::optional<LauncherChannel> launcher,
             std::optional<Mirror::Sources> sources, bool is_one_of_several);

  void run();
  /// Nothing if the agent is leaving.
  std::optional<protocol::Exit> run_container();
  void pass_on_orders(Mirror& mirror);
  /// Returns whether it has, and was not stopped first.
  bool start_container();
  std::optional<protocol::Exit> watch(Mirror& mirror, LauncherChannel& launcher);
  /// Blames the agent for a failure if its disk is full, as that takes many forms.
  [[nodiscard]] protocol::Exit with_cause_checked(protocol::Exit exit) const;
  void direct(Mirror& mirror, LauncherChannel& launcher);
  void open_to_requests() const;
  [[nodiscard]] protocol::Exit exit_of(const Ending& ending);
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
  bool is_one_of_several_;
  /// Its place at the start gate, until the launcher serves or must wait for its sources.
  std::shared_ptr<void> start_slot_;
  std::atomic<bool> is_starting_ = !record_.ready;
  std::atomic<bool> has_news_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> patient_ = false;
  std::atomic<bool> leaving_ = false;
  std::atomic<bool> released_ = false;
  std::atomic<bool> finished_ = false;
  std::jthread thread_;
};

}  // namespace tbhub::agent
