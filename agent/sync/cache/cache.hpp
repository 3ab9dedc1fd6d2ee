#pragma once

#include <thread>

#include "agent/sync/cache/poller.hpp"
#include "agent/sync/paths/rules.hpp"
#include "agent/sync/stores/rclone.hpp"
#include "common/protocol/store.hpp"

namespace tbhub::agent {

/// Where a source is, and the right to read it.
struct SourceLocation {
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
  std::unique_ptr<Subscription> subscribe(const Tenant& tenant, const SourceLocation& location,
                                          Selection selection, std::function<void(bool)> changed);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::jthread thread_;
};

/// One board's interest in one source. No call blocks.
class Subscription {
 public:
  Subscription(Poller& poller, Poller::SubscriberRef subscriber) : poller_(poller), subscriber_(subscriber) {}
  Subscription(const Subscription&) = delete;
  ~Subscription() { poller_.unsubscribe(subscriber_); }

  [[nodiscard]] const Replica& replica() const { return poller_.replica(); }
  [[nodiscard]] Poller::Status status() const { return poller_.status(subscriber_); }
  void select(Selection selection) { poller_.select(subscriber_, std::move(selection)); }
  void poll_soon() { poller_.poll_soon(); }

 private:
  /// It lasts while it has a subscriber.
  Poller& poller_;
  Poller::SubscriberRef subscriber_;
};

}  // namespace tbhub::agent
