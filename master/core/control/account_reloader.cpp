#include "master/core/control/account_reloader.hpp"

#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kPauseAfterReload = 10ms;
constexpr Duration kPauseAfterFailure = 250ms;

}  // namespace

AccountReloader::AccountReloader(LeaderState& leader_state, Reloads reloads)
    : leader_state_(leader_state),
      reloads_(std::move(reloads)),
      thread_(start_loop("the reloader of accounts", [this](const std::stop_token& stop) { run(stop); })) {}

void AccountReloader::reload_all() {
  reloads_.accounts({});
  reloads_.credentials({});
}

void AccountReloader::request(const Notifications& notifications, Time asked_at) {
  const Lock lock(mutex_);
  waiting_.users.insert(notifications.users.begin(), notifications.users.end());
  waiting_.has_workspaces = waiting_.has_workspaces || notifications.workspaces;
  waiting_.credentials.insert(notifications.credentials.begin(), notifications.credentials.end());
  asked_at_ = asked_at;
  if (!waiting_.empty()) {
    changed_.notify_all();
  } else if (!is_reading_) {
    leader_state_.note_caught_up(asked_at);
  }
}

void AccountReloader::wait(Duration limit) {
  Lock lock(mutex_);
  changed_.wait_for(lock, limit, [this]() REQUIRES(mutex_) { return waiting_.empty() && !is_reading_; });
}

void AccountReloader::run(const std::stop_token& stop) {
  Lock lock(mutex_);
  while (changed_.wait(lock, stop, [this]() REQUIRES(mutex_) { return !waiting_.empty(); }) &&
         !stop.stop_requested()) {
    Work work = std::exchange(waiting_, {});
    const Time asked_at = asked_at_;
    is_reading_ = true;
    lock.unlock();
    const bool is_read = reload(work);
    lock.lock();
    is_reading_ = false;
    if (is_read) {
      leader_state_.note_caught_up(waiting_.empty() ? asked_at_ : asked_at);
    } else {
      waiting_.users.merge(work.users);
      waiting_.has_workspaces = waiting_.has_workspaces || work.has_workspaces;
      waiting_.credentials.merge(work.credentials);
    }
    changed_.notify_all();
    lock.unlock();
    pause(stop, is_read ? kPauseAfterReload : kPauseAfterFailure);
    lock.lock();
  }
}

bool AccountReloader::reload(const Work& work) const try {
  if (work.has_workspaces || !work.users.empty())
    reloads_.accounts(work.has_workspaces ? Strings() : Strings(work.users.begin(), work.users.end()));
  if (!work.credentials.empty()) reloads_.credentials({work.credentials.begin(), work.credentials.end()});
  return true;
} catch (const std::exception& error) {
  log::debug("users and credentials are read again later: {}", error.what());
  return false;
}

}  // namespace tbhub::master
