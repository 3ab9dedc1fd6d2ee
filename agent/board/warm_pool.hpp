#pragma once

#include <list>
#include <mutex>
#include <set>
#include <thread>

#include "agent/board/launcher/channel.hpp"
#include "agent/drivers/driver.hpp"

namespace tbhub::agent {

/// A container whose launcher has been started before there was a board for it.
struct WarmContainer {
  std::string id;
  LauncherChannel launcher;
};

/// Keeps some such containers. Each serves one board, and is destroyed with it. No call blocks but the
/// destructor, which removes those that are left.
class WarmPool {
 public:
  WarmPool(Driver& runtime, Path state_dir, int size);
  WarmPool(const WarmPool&) = delete;
  ~WarmPool();

  /// Says what to keep warm. Until then it keeps nothing.
  void keep(protocol::AllocationSpec usual);
  /// Nothing if there is none, or the spec asks for another kind of container. `kept` of those that
  /// are ready stay for other users.
  std::optional<WarmContainer> take(const protocol::AllocationSpec& spec, std::ptrdiff_t kept);
  /// Also true for one that is being made or removed.
  [[nodiscard]] bool holds(const std::string& id) const;

 private:
  struct Slot {
    WarmContainer container;
    protocol::AllocationSpec spec;
    Time started_at;
    bool has_waited = false;
  };

  void run(const std::stop_token& stop);
  /// Returns the containers that are of no more use.
  Strings remove_dead();
  void check_images();
  void add(protocol::AllocationSpec spec, const std::stop_token& stop);
  void discard(const std::string& id);
  void back_off(std::string_view why);
  void wait(Time until);

  Driver& driver_;
  Path state_dir_;
  std::size_t size_;
  Fd wakeup_;

  mutable std::mutex mutex_;
  std::optional<protocol::AllocationSpec> default_spec_;
  /// Oldest first.
  std::list<Slot> slots_;
  std::set<std::string> ids_;
  Time next_start_;
  Duration back_off_{};
  std::jthread thread_;
};

}  // namespace tbhub::agent
