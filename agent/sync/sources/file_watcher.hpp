#pragma once

#include <functional>
#include <map>
#include <memory>
#include <thread>

#include "common/base/files.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// The agent's one inotify instance. Watching is only a shortcut: a network filesystem sends no events, and a
/// watch may be refused, so polling must find everything too.
class FileWatcher {
 public:
  enum class Change : std::uint8_t { Written, Other, Overflow };
  /// A listener runs on the watcher's thread, and must not block. `name` is empty for the watched path
  /// itself.
  using Listener = std::function<void(std::string_view name, Change change)>;

  FileWatcher();
  /// Watches a file or folder until the result is destroyed, which must happen before the watcher is. Returns
  /// null if the path cannot be watched.
  std::shared_ptr<void> watch(const std::string& path, Listener listener);

 private:
  void run(const std::stop_token& stop);
  void dispatch(std::string_view events);

  Fd inotify_;
  std::size_t max_watches_;
  Mutex mutex_;
  /// The listeners by watch descriptor. Several paths may lead to one file, and then share a descriptor.
  std::multimap<int, Listener> listeners_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace tbhub::agent
