#include "agent/runner/start_gate.hpp"

#include "common/base/process.hpp"

namespace tbhub::agent {

std::shared_ptr<void> StartGate::enter(int owner_id, const std::function<void()>& waiting,
                                       const std::stop_token& stop) {
  static const std::size_t most = std::max<std::size_t>(1, usable_cores() / 2);
  std::unique_lock lock(mutex_);
  const auto has_room = [&] { return starting_[owner_id] < most; };
  if (!has_room()) waiting();
  if (!has_room_.wait(lock, stop, has_room)) return nullptr;
  ++starting_[owner_id];
  return {this, [this, owner_id](void* /*gate*/) {
            const std::lock_guard held(mutex_);
            --starting_[owner_id];
            has_room_.notify_all();
          }};
}

}  // namespace tbhub::agent
