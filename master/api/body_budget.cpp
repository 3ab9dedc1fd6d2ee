#include "master/api/body_budget.hpp"

namespace tbhub::master::api {

void BodyBudget::request(const std::string& account, std::size_t bytes, Grant grant) {
  std::unique_lock lock(mutex_);
  accounts_[account].waiting.emplace_back(bytes, std::move(grant));
  grant_waiting(lock);
}

void BodyBudget::give_back(Accounts::iterator account, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  used_ -= bytes;
  account->second.used -= bytes;
  if (account->second.used == 0 && account->second.waiting.empty()) accounts_.erase(account);
  grant_waiting(lock);
}

BodyBudget::Accounts::iterator BodyBudget::next_account() {
  auto best = accounts_.end();
  for (auto entry = accounts_.begin(); entry != accounts_.end(); ++entry) {
    const Account& account = entry->second;
    if (account.waiting.empty()) continue;
    const std::size_t bytes = account.waiting.front().first;
    const bool fits = account.used + bytes <= bytes_per_account_ && used_ + bytes <= total_bytes_;
    if (fits && (best == accounts_.end() || account.used < best->second.used)) best = entry;
  }
  return best;
}

void BodyBudget::grant_waiting(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(is_granting_, true)) return;
  for (auto account = next_account(); account != accounts_.end(); account = next_account()) {
    const std::size_t bytes = account->second.waiting.front().first;
    Grant grant = std::move(account->second.waiting.front().second);
    account->second.waiting.pop_front();
    account->second.used += bytes;
    used_ += bytes;
    lock.unlock();
    // The grant may be the slot's last owner, so it too must end before the lock is taken again.
    std::exchange(grant, {})({this, [self = shared_from_this(), account, bytes](void* /*self*/) {
                                self->give_back(account, bytes);
                              }});
    lock.lock();
  }
  is_granting_ = false;
}

}  // namespace tbhub::master::api
