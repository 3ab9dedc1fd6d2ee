#include "agent/board/start_gate.hpp"

#include "common/base/process.hpp"

namespace tbhub::agent {

std::shared_ptr<void> StartGate::enter(int owner_id, const std::function<void()>& waiting,
                                       const std::stop_token& stop) {
  static const auto most = std::max<std::ptrdiff_t>(1, static_cast<std::ptrdiff_t>(usable_cores() / 2));
  Lock lock(mutex_);
  std::list<Time>& starts = starts_[owner_id];
  const auto opens_at = [&] {
    return std::ssize(starts) < most ? Time() : *std::prev(starts.end(), most) + longest_start_;
  };
  const auto has_room = [&] { return opens_at() <= now(); };
  if (!has_room()) waiting();
  while (!has_room_.wait_for(lock, stop, opens_at() - now(), has_room)) {
    if (stop.stop_requested()) return nullptr;
  }
  return {this, [owner_id, start = starts.insert(starts.end(), now())](StartGate* gate) {
            gate->leave(owner_id, start);
          }};
}

void StartGate::leave(int owner_id, std::list<Time>::iterator start) {
  const Lock lock(mutex_);
  starts_[owner_id].erase(start);
  has_room_.notify_all();
}

std::shared_ptr<void> StartGate::note_starting(int owner_id) {
  const Lock lock(mutex_);
  std::shared_ptr<void> token = starting_[owner_id].lock();
  if (!token) starting_[owner_id] = token = std::make_shared<char>();
  return token;
}

std::ptrdiff_t StartGate::count_starting(int owner_id) {
  const Lock lock(mutex_);
  return starting_[owner_id].use_count();
}

}  // namespace tbhub::agent
