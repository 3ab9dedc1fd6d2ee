#pragma once

#include <thread>

#include "agent/sync/cache/poller.hpp"
#include "agent/sync/paths/rules.hpp"
#include "agent/sync/stores/rclone.hpp"
#include "common/protocol/store.hpp"

namespace tbhub::agent {

/// Says where a source is, and with which rights it is read.
struct SourceLocation {
  std::string uri;
  /// The rules apply to a local path.
  PathRules rules;
  /// The store applies to any other URI.
  protocol::Store store;
};

/// Says whose share of the cache's threads and disk space a subscription uses.
struct Tenant {
  std::string allocation_id;
  /// The ID is zero if no space needs to be left for other users.
  int owner_id = 0;
};

class Subscription;

/// Holds the agent's replicas. Boards on the same source share one replica, which is polled only while such a
/// board runs. Each board has a share of the threads, so its hung sources delay no other board.
class Cache {
 public:
  Cache(const Path& folder, std::int64_t limit, std::shared_ptr<SharedRclone> rclone);
  Cache(const Cache&) = delete;
  /// Gives the pollers a moment to save their manifests.
  ~Cache();

  /// See `Poller::Subscriber` for `changed`, which is never called after the subscription is destroyed.
  std::unique_ptr<Subscription> subscribe(const Tenant& tenant, const SourceLocation& location,
                                          Selection selection, std::function<void(bool)> changed);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::jthread thread_;
};

/// Keeps one source polled for one board. No call blocks.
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
  /// The poller lives for as long as it has a subscriber.
  Poller& poller_;
  Poller::SubscriberRef subscriber_;
};

}  // namespace tbhub::agent
