#include "agent/board/start_gate.hpp"

#include "common/base/process.hpp"

namespace tbhub::agent {

std::shared_ptr<void> StartGate::enter(int owner_id, const std::function<void()>& waiting,
                                       const std::stop_token& stop) {
  static const auto most = std::max<std::ptrdiff_t>(1, static_cast<std::ptrdiff_t>(usable_cores() / 2));
  std::unique_lock lock(mutex_);
  std::list<Time>& starts = starts_[owner_id];
  const auto opens_at = [&] {
    return std::ssize(starts) < most ? Time() : *std::prev(starts.end(), most) + longest_start_;
  };
  const auto has_room = [&] { return opens_at() <= now(); };
  if (!has_room()) waiting();
  while (!has_room_.wait_for(lock, stop, opens_at() - now(), has_room)) {
    if (stop.stop_requested()) return nullptr;
  }
  return {this, [this, &starts, start = starts.insert(starts.end(), now())](void* /*gate*/) {
            const std::lock_guard held(mutex_);
            starts.erase(start);
            has_room_.notify_all();
          }};
}

}  // namespace tbhub::agent
