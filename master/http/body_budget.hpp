#pragma once

#include <deque>
#include <map>

#include "common/base/mutex.hpp"
#include "common/http/message.hpp"

namespace tbhub::master {

/// Bounds the bytes of the request bodies in memory, for each client and in all. A body that does not fit is
/// left unread until it does. Any thread may call this class, and no call blocks.
class BodyBudget : public std::enable_shared_from_this<BodyBudget> {
 public:
  /// Gets the room, which is given back when the slot is dropped.
  using Grant = std::function<void(http::Slot)>;

  /// No body may be larger than one client's share.
  BodyBudget(std::size_t bytes_per_client, std::size_t total_bytes)
      : bytes_per_client_(bytes_per_client), total_bytes_(total_bytes) {}

  /// Calls `grant` now or later, from any thread.
  void request(const std::string& client, std::size_t bytes, Grant grant);

 private:
  struct Client {
    std::size_t used = 0;
    std::deque<std::pair<std::size_t, Grant>> waiting;
  };
  using Clients = std::map<std::string, Client>;

  void give_back(Clients::iterator client, std::size_t bytes);
  /// Among the clients whose next body fits, returns the one that uses least.
  Clients::iterator next_client() REQUIRES(mutex_);
  void grant_waiting();

  std::size_t bytes_per_client_;
  std::size_t total_bytes_;
  Mutex mutex_;
  Clients clients_ GUARDED_BY(mutex_);
  std::size_t used_ GUARDED_BY(mutex_) = 0;
  /// A grant whose client has gone gives its room back at once, which must not recurse.
  bool is_granting_ GUARDED_BY(mutex_) = false;
};

}  // namespace tbhub::master
