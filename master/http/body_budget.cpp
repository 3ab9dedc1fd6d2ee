#include "master/http/body_budget.hpp"

#include "common/base/check.hpp"

namespace tbhub::master {

void BodyBudget::request(const std::string& client, std::size_t bytes, Grant grant) {
  Lock lock(mutex_);
  clients_[client].waiting.emplace_back(bytes, std::move(grant));
  lock.unlock();
  grant_waiting();
}

void BodyBudget::give_back(Clients::iterator client, std::size_t bytes) {
  Lock lock(mutex_);
  CHECK(bytes <= client->second.used && bytes <= used_);
  used_ -= bytes;
  client->second.used -= bytes;
  if (client->second.used == 0 && client->second.waiting.empty()) clients_.erase(client);
  lock.unlock();
  grant_waiting();
}

BodyBudget::Clients::iterator BodyBudget::next_client() {
  auto best = clients_.end();
  for (auto entry = clients_.begin(); entry != clients_.end(); ++entry) {
    const Client& client = entry->second;
    if (client.waiting.empty()) continue;
    const std::size_t bytes = client.waiting.front().first;
    const bool fits = client.used + bytes <= bytes_per_client_ && used_ + bytes <= total_bytes_;
    if (fits && (best == clients_.end() || client.used < best->second.used)) best = entry;
  }
  return best;
}

void BodyBudget::grant_waiting() {
  Lock lock(mutex_);
  if (std::exchange(is_granting_, true)) return;
  for (auto client = next_client(); client != clients_.end(); client = next_client()) {
    const std::size_t bytes = client->second.waiting.front().first;
    Grant grant = std::move(client->second.waiting.front().second);
    client->second.waiting.pop_front();
    client->second.used += bytes;
    used_ += bytes;
    lock.unlock();
    // The grant may be the slot's last owner, so it too must end before the lock is taken again.
    std::exchange(grant, {})({this, [self = shared_from_this(), client, bytes](void* /*self*/) {
                                self->give_back(client, bytes);
                              }});
    lock.lock();
  }
  is_granting_ = false;
}

}  // namespace tbhub::master
