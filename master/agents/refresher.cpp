#include "master/agents/refresher.hpp"

#include "common/base/pause.hpp"

namespace tbhub::master {
namespace {

/// However fast reports come, a board fetches them this often at most.
constexpr Duration kLeastInterval = 250ms;

}  // namespace

Refresher::Refresher(Links& links, const Directory& directory)
    : links_(links), directory_(directory), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Refresher::experiment_changed(int id) {
  const std::lock_guard lock(mutex_);
  if (changed_.insert(id).second) arrived_.notify_one();
}

void Refresher::page_loaded(const std::string& board_id) {
  const std::lock_guard lock(mutex_);
  if (loaded_.insert(board_id).second) arrived_.notify_one();
}

void Refresher::run(const std::stop_token& stop) {
  do {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, stop, [this] { return !changed_.empty() || !loaded_.empty(); });
    const std::set<int> changed = std::exchange(changed_, {});
    const std::set<std::string> loaded = std::exchange(loaded_, {});
    lock.unlock();
    for (const BoardPtr& board : directory_.boards()) {
      const Allocation& allocation = board->current();
      const bool shows = std::ranges::any_of(
          board->sources, [&](const Source& source) { return changed.contains(source.experiment_id); });
      if ((shows || loaded.contains(board->id)) && allocation.holds_slot())
        links_.send(allocation.agent_id, protocol::Refresh{allocation.id()});
    }
  } while (pause(stop, kLeastInterval));
}

}  // namespace tbhub::master
