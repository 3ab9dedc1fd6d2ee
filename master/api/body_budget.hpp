#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "common/http/message.hpp"

namespace tbhub::master::api {

/// Bounds the bytes of the request bodies in memory, for each account and in all. A body that does not fit is
/// left unread until it does. Any thread may call it, and no call blocks.
class BodyBudget : public std::enable_shared_from_this<BodyBudget> {
 public:
  /// Gets the room, which is given back when the slot is dropped.
  using Grant = std::function<void(http::Slot)>;

  /// No body may be larger than an account's share.
  BodyBudget(std::size_t bytes_per_account, std::size_t total_bytes)
      : bytes_per_account_(bytes_per_account), total_bytes_(total_bytes) {}

  /// Calls `grant` now or later, from any thread.
  void request(const std::string& account, std::size_t bytes, Grant grant);

 private:
  struct Account {
    std::size_t used = 0;
    std::deque<std::pair<std::size_t, Grant>> waiting;
  };
  using Accounts = std::map<std::string, Account>;

  void give_back(Accounts::iterator account, std::size_t bytes);
  /// Of those whose next body fits, the account that uses least.
  Accounts::iterator next_account();
  void grant_waiting(std::unique_lock<std::mutex>& lock);

  std::size_t bytes_per_account_;
  std::size_t total_bytes_;
  std::mutex mutex_;
  Accounts accounts_;
  std::size_t used_ = 0;
  /// A grant whose client has gone gives its room back at once, which must not recurse.
  bool is_granting_ = false;
};

}  // namespace tbhub::master::api
