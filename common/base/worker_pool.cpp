#include "common/base/worker_pool.hpp"

#include <algorithm>
#include <utility>

#include "common/base/check.hpp"
#include "common/base/log.hpp"
#include "common/base/thread.hpp"

namespace tbhub {

bool WorkerPool::submit(const QueueKey& queue_key, std::function<void()> work) {
  const Lock lock(mutex_);
  const auto known = queue_key.owner.empty() ? owners_.end() : owners_.find(queue_key.owner);
  if (stopping_ || waiting_ + (known == owners_.end() ? 0 : known->second.waiting) >= max_waiting_)
    return false;
  Owner& owner = owners_[queue_key.owner];
  std::deque<std::function<void()>>& queue = owner.queues[queue_key.lock_key];
  if (queue.empty()) owner.turns.push_back(queue_key.lock_key);
  if (queue.empty() && !queue_key.lock_key.empty()) locks_[queue_key.lock_key].waiters.push_back(&owner);
  queue.push_back(std::move(work));
  ++owner.waiting;
  ++waiting_;
  wake_a_thread();
  return true;
}

void WorkerPool::stop() {
  std::vector<std::jthread> threads;
  {
    const Lock lock(mutex_);
    stopping_ = true;
    threads.swap(threads_);
  }
  changed_.notify_all();
  for (std::jthread& thread : threads) thread.join();
}

std::list<std::string>::iterator WorkerPool::next_key(Owner& owner) const {
  const auto may_begin = [this](const Owner* one) { return one->running < max_threads_per_owner_; };
  if (!may_begin(&owner)) return owner.turns.end();
  return std::ranges::find_if(owner.turns, [&](const std::string& key) REQUIRES(mutex_) {
    return key.empty() ||
           (!locks_.at(key).is_held && *std::ranges::find_if(locks_.at(key).waiters, may_begin) == &owner);
  });
}

WorkerPool::Owners::iterator WorkerPool::next_owner() {
  const auto rank = [](const Owner& owner) { return std::pair(owner.running, owner.served_at); };
  auto best = owners_.end();
  for (auto entry = owners_.begin(); entry != owners_.end(); ++entry) {
    Owner& owner = entry->second;
    if ((best == owners_.end() || rank(owner) < rank(best->second)) && next_key(owner) != owner.turns.end())
      best = entry;
  }
  return best;
}

std::function<void()> WorkerPool::take(Owner& owner, std::list<std::string>::iterator key) {
  const auto queue = owner.queues.find(*key);
  std::function<void()> work = std::move(queue->second.front());
  queue->second.pop_front();
  if (!key->empty()) {
    KeyLock& lock = locks_.at(*key);
    CHECK(!lock.is_held);
    lock.is_held = true;
    lock.waiters.remove(&owner);
    if (!queue->second.empty()) lock.waiters.push_back(&owner);
  }
  if (queue->second.empty()) {
    owner.queues.erase(queue);
    owner.turns.erase(key);
  } else {
    owner.turns.splice(owner.turns.end(), owner.turns, key);
  }
  --waiting_;
  --owner.waiting;
  ++owner.running;
  owner.served_at = ++served_;
  return work;
}

void WorkerPool::wake_a_thread() {
  if (stopping_ || next_owner() == owners_.end()) return;
  if (idle_ > 0) return changed_.notify_one();
  if (threads_.size() == max_threads_) return;
  try {
    threads_.push_back(start_thread("a worker", [this](const std::stop_token& /*stop*/) { run(); }));
    ++idle_;
  } catch (const std::system_error& error) {
    log::warning("work has to wait, because no further thread can be started: {}", error.what());
  }
}

void WorkerPool::run() {
  Lock lock(mutex_);
  while (true) {
    Owners::iterator owner;
    changed_.wait(lock, [&]() REQUIRES(mutex_) {
      owner = next_owner();
      return owner != owners_.end() || stopping_;
    });
    if (owner == owners_.end()) return;
    --idle_;
    const auto turn = next_key(owner->second);
    const auto held = locks_.find(*turn);
    const bool holds_lock = held != locks_.end();
    std::function<void()> work = take(owner->second, turn);
    wake_a_thread();
    lock.unlock();
    try {
      std::exchange(work, {})();
    } catch (const std::exception& error) {
      log::error("background work failed: {}", error.what());
    }
    lock.lock();
    ++idle_;
    if (holds_lock) {
      held->second.is_held = false;
      if (held->second.waiters.empty()) locks_.erase(held);
    }
    if (--owner->second.running == 0 && owner->second.waiting == 0) owners_.erase(owner);
  }
}

}  // namespace tbhub
