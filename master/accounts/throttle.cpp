#include "master/accounts/throttle.hpp"

#include "common/base/error.hpp"

namespace tbhub::master {
namespace {

/// Beyond this many keys, those whose counts would expire soonest are dropped.
constexpr std::size_t kMaxKeys = 50000;

}  // namespace

void Throttle::charge(const std::string& key, Time time) {
  const Lock lock(mutex_);
  while (!order_.empty() && (order_.begin()->first <= time || order_.size() > kMaxKeys))
    clear_at_.erase(order_.extract(order_.begin()).value().second);
  const auto known = clear_at_.find(key);
  const Time clear_at = (known == clear_at_.end() ? time : known->second) + interval_;
  if (const Duration wait = clear_at - time - burst_ * interval_; wait > 0s) {
    throw Error(Code::ResourceExhausted, "too many tries from this address; try again in {}",
                format_duration(std::chrono::ceil<std::chrono::seconds>(wait)));
  }
  set(key, clear_at);
}

void Throttle::refund(const std::string& key) {
  const Lock lock(mutex_);
  if (const auto known = clear_at_.find(key); known != clear_at_.end()) set(key, known->second - interval_);
}

void Throttle::set(const std::string& key, Time clear_at) {
  order_.erase({std::exchange(clear_at_[key], clear_at), key});
  order_.emplace(clear_at, key);
}

}  // namespace tbhub::master
