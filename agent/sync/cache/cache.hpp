#pragma once

#include <thread>

#include "agent/sync/cache/poller.hpp"
#include "agent/sync/paths/rules.hpp"
#include "agent/sync/stores/rclone.hpp"
#include "common/protocol/store.hpp"

namespace tbhub::agent {

/// Where a source is, and the right to read it.
struct Origin {
  std::string uri;
  /// For a path.
  PathRules rules;
  /// For anything else.
  protocol::Store store;
};

/// Whose shares of the cache's threads and space a subscription uses.
struct Tenant {
  std::string allocation_id;
  /// Zero if no space need be left for other users.
  int owner_id = 0;
};

class Subscription;

/// The agent's copies of sources. Boards on one source share one copy, which is polled only while there is
/// such a board. Each board has a share of the threads, so sources that hang hold up no other board's.
class Cache {
 public:
  Cache(const Path& folder, std::int64_t limit, std::shared_ptr<SharedRclone> rclone);
  Cache(const Cache&) = delete;
  /// Gives the threads a moment to record what they have.
  ~Cache();

  /// `changed` is as in `Poller::Subscriber`, and is never called after the subscription's end.
  std::unique_ptr<Subscription> subscribe(const Tenant& tenant, const Origin& origin, Selection selection,
                                          std::function<void(bool)> changed);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::jthread thread_;
};

/// One board's interest in one source. No call blocks.
class Subscription {
 public:
  Subscription(Poller& poller, Poller::Seat seat) : poller_(poller), seat_(seat) {}
  Subscription(const Subscription&) = delete;
  ~Subscription() { poller_.leave(seat_); }

  [[nodiscard]] const Replica& replica() const { return poller_.replica(); }
  [[nodiscard]] Poller::Standing standing() const { return poller_.standing(seat_); }
  void select(Selection selection) { poller_.select(seat_, std::move(selection)); }
  void stir() { poller_.stir(); }

 private:
  /// It lasts while it has a subscriber.
  Poller& poller_;
  Poller::Seat seat_;
};

}  // namespace tbhub::agent
