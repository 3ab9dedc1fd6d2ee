#pragma once

#include <list>
#include <set>
#include <thread>

#include "agent/allocation/wakeup.hpp"
#include "agent/board/launcher/channel.hpp"
#include "agent/drivers/driver.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

constexpr std::string_view kWarmPrefix = "warm-";

/// A container whose launcher has been started before there was a board for it.
struct WarmContainer {
  std::string id;
  LauncherChannel launcher;
};

/// Keeps some warm containers. Each serves one board, and is destroyed with it. No call blocks but the
/// destructor, which removes those that are left.
class WarmPool {
 public:
  WarmPool(Driver& driver, Path state_dir, int size);
  WarmPool(const WarmPool&) = delete;
  ~WarmPool();

  /// Says what to keep warm. Until then the pool is empty.
  void keep(protocol::AllocationSpec default_spec);
  /// Returns nothing if the pool has no container of the kind that the spec asks for. `reserved` of those
  /// that are ready stay for other users.
  std::optional<WarmContainer> take(const protocol::AllocationSpec& spec, std::ptrdiff_t reserved);
  /// This is also true for a container that is being made or removed.
  [[nodiscard]] bool holds(const std::string& id) const;

 private:
  struct Slot {
    WarmContainer container;
    protocol::AllocationSpec spec;
    Time started_at;
    bool is_ready = false;
    /// The name of its image has come to mean another image.
    bool is_outdated = false;
  };

  void run(const std::stop_token& stop);
  /// Returns the containers that are of no more use.
  Strings remove_dead();
  void check_images();
  void add(protocol::AllocationSpec spec, const std::stop_token& stop);
  void discard(const std::string& id);
  void back_off(std::string_view why) REQUIRES(mutex_);
  void wait(Time until);

  Driver& driver_;
  Path state_dir_;
  std::size_t size_;
  Wakeup wakeup_;

  mutable Mutex mutex_;
  std::optional<protocol::AllocationSpec> default_spec_ GUARDED_BY(mutex_);
  /// The oldest container comes first.
  std::list<Slot> slots_ GUARDED_BY(mutex_);
  std::set<std::string> ids_ GUARDED_BY(mutex_);
  Time next_start_ GUARDED_BY(mutex_);
  Duration back_off_ GUARDED_BY(mutex_){};
  std::jthread thread_;
};

}  // namespace tbhub::agent
