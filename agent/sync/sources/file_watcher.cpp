#include "agent/sync/sources/file_watcher.hpp"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>

#include "common/base/pause.hpp"
#include "common/base/stop_descriptor.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

constexpr std::uint32_t kEvents =
    IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF;
/// During this delay between reads, the kernel joins the events of a checkpoint's many writes into one.
constexpr Duration kBatchDelay = 20ms;

/// The agent takes half of its user's watches, so that the user's other programs keep some.
std::size_t watch_limit() {
  std::size_t most = 8192;
  std::ifstream("/proc/sys/fs/inotify/max_user_watches") >> most;
  return most / 2;
}

}  // namespace

FileWatcher::FileWatcher()
    : inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      max_watches_(watch_limit()),
      thread_(start_loop("the file watcher", [this](const std::stop_token& stop) { run(stop); })) {}

std::shared_ptr<void> FileWatcher::watch(const std::string& path, Listener listener) {
  if (const Lock lock(mutex_); listeners_.size() >= max_watches_) return nullptr;
  // This call is made outside the lock, because it can hang with the filesystem.
  const int number = inotify_add_watch(inotify_.get(), path.c_str(), kEvents);
  if (number < 0) return nullptr;
  const Lock lock(mutex_);
  const auto entry = listeners_.emplace(number, std::move(listener));
  return {this, [this, entry, number](void* /*watcher*/) {
            const Lock held(mutex_);
            listeners_.erase(entry);
            if (!listeners_.contains(number)) inotify_rm_watch(inotify_.get(), number);
          }};
}

void FileWatcher::run(const std::stop_token& stop) {
  const StopDescriptor stopped(stop);
  std::array<pollfd, 2> watched{{{inotify_.get(), POLLIN}, {stopped.get(), POLLIN}}};
  std::string buffer(std::size_t{256} * 1024, '\0');
  do {
    poll(watched.data(), watched.size(), -1);
    // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): `pause` has let go of its own lock
    const ssize_t count = read(inotify_.get(), buffer.data(), buffer.size());
    if (count > 0) dispatch({buffer.data(), static_cast<std::size_t>(count)});
  } while (pause(stop, kBatchDelay));
}

void FileWatcher::dispatch(std::string_view events) {
  const Lock lock(mutex_);
  while (!events.empty()) {
    inotify_event event{};
    std::memcpy(&event, events.data(), sizeof event);
    const std::string_view padded = events.substr(sizeof event, event.len);
    events.remove_prefix(sizeof event + event.len);
    if ((event.mask & IN_Q_OVERFLOW) != 0) {
      for (const auto& entry : listeners_) entry.second("", Change::Overflow);
    }
    for (auto [entry, end] = listeners_.equal_range(event.wd); entry != end; ++entry) {
      entry->second(padded.substr(0, padded.find('\0')),
                    (event.mask & IN_MODIFY) != 0 ? Change::Written : Change::Other);
    }
  }
}

}  // namespace tbhub::agent
