#include "master/core/control/reloader.hpp"

#include "common/base/log.hpp"
#include "common/base/pause.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kRestAfterReload = 10ms;
constexpr Duration kRestAfterFailure = 250ms;

}  // namespace

Reloader::Reloader(Standing& standing, Reloads reloads)
    : standing_(standing),
      reloads_(std::move(reloads)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Reloader::reload_all() {
  reloads_.accounts({});
  reloads_.credentials({});
}

void Reloader::request(const Notices& notices, Time asked_at) {
  const std::lock_guard lock(mutex_);
  waiting_.users.insert(notices.users.begin(), notices.users.end());
  waiting_.has_workspaces = waiting_.has_workspaces || notices.workspaces;
  waiting_.credentials.insert(notices.credentials.begin(), notices.credentials.end());
  asked_at_ = asked_at;
  if (!waiting_.empty()) {
    changed_.notify_all();
  } else if (!is_reading_) {
    standing_.note_caught_up(asked_at);
  }
}

void Reloader::wait(Duration limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [this] { return waiting_.empty() && !is_reading_; });
}

void Reloader::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    Work work = std::exchange(waiting_, {});
    const Time asked_at = asked_at_;
    is_reading_ = true;
    lock.unlock();
    const bool is_read = reload(work);
    lock.lock();
    is_reading_ = false;
    if (is_read) {
      standing_.note_caught_up(waiting_.empty() ? asked_at_ : asked_at);
    } else {
      waiting_.users.merge(work.users);
      waiting_.has_workspaces = waiting_.has_workspaces || work.has_workspaces;
      waiting_.credentials.merge(work.credentials);
    }
    changed_.notify_all();
    lock.unlock();
    pause(stop, is_read ? kRestAfterReload : kRestAfterFailure);
    lock.lock();
  }
}

bool Reloader::reload(const Work& work) const try {
  if (work.has_workspaces || !work.users.empty())
    reloads_.accounts(work.has_workspaces ? Strings() : Strings(work.users.begin(), work.users.end()));
  if (!work.credentials.empty()) reloads_.credentials({work.credentials.begin(), work.credentials.end()});
  return true;
} catch (const std::exception& error) {
  log::debug("users and credentials are read again later: {}", error.what());
  return false;
}

}  // namespace tbhub::master
