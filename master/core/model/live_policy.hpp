#pragma once

#include <atomic>

#include "master/core/model/policy.hpp"

namespace tbhub::master {

/// The policy in force, which any thread may read without a lock. Earlier policies are kept, so no reference
/// dangles.
class LivePolicy {
 public:
  explicit LivePolicy(Policy first) { replace(std::move(first)); }

  const Policy& operator*() const { return *current_.load(std::memory_order_acquire); }
  const Policy* operator->() const { return &**this; }
  /// Only one thread may call this.
  std::shared_ptr<const Policy> replace(Policy next) {
    current_ = all_.emplace_back(std::make_shared<Policy>(std::move(next))).get();
    return all_.back();
  }

 private:
  std::vector<std::shared_ptr<const Policy>> all_;
  std::atomic<const Policy*> current_ = nullptr;
};

}  // namespace tbhub::master
