#include "agent/index/server/handle.hpp"

#include <sys/socket.h>

#include <csignal>

#include "common/base/thread.hpp"
#include "common/base/unix_socket.hpp"

namespace tbhub::agent::data {

DataServerHandle::Running::Running(std::int64_t memory_bytes, const std::function<void()>& ended)
    : child(kDataServerRole, memory_bytes),
      watcher(start_thread("a data server's watcher", [this, ended](const std::stop_token& stop) {
        while (!child.process().wait_for_exit(1h)) continue;
        if (!stop.stop_requested()) ended();
      })) {}

DataServerHandle::Running::~Running() {
  watcher.request_stop();
  child.process().signal(SIGKILL);
}

void DataServerHandle::start(const std::stop_token& stop) {
  if (running_) return;
  // The private folders above keep other users of this machine away.
  if (!listener_) listener_ = listen_at(socket_, SOCK_STREAM, 0666);
  try {
    running_.emplace(memory_bytes_, ended_).child.ask("", listener_.get(), stop);
  } catch (const std::exception&) {
    running_.reset();
    throw;
  }
}

Counts DataServerHandle::show(std::vector<File> files, const Completeness& completeness,
                              const std::stop_token& stop) try {
  start(stop);
  std::map<std::shared_ptr<const Fd>, std::size_t> used;
  Contents contents;
  for (File& file : files) {
    const auto [index, is_new] = running_->indexes.try_emplace(file.indexed.index, running_->indexes_sent);
    if (is_new) {
      running_->child.ask("", index->first->get(), stop);
      ++running_->indexes_sent;
    }
    used.insert(*index);
    contents.push_back({std::move(file.path), file.is_reported, file.source, index->second,
                        std::move(file.indexed.segments)});
  }
  running_->indexes = std::move(used);
  return decode_counts(running_->child.ask(encode(Showing{std::move(contents), completeness}), -1, stop));
} catch (const std::exception&) {
  running_.reset();
  throw;
}

}  // namespace tbhub::agent::data
