#include "master/cluster/refresher.hpp"

#include "common/base/pause.hpp"
#include "common/base/thread.hpp"

namespace tbhub::master {
namespace {

/// However fast reports come, a board fetches them this often at most.
constexpr Duration kLeastInterval = 250ms;
/// A running job may write at any time, so its boards get a hint this often. An agent polls quickly for twice
/// as long after each hint.
constexpr Duration kJobInterval = 5s;

}  // namespace

Refresher::Refresher(Links& links, const Directory& directory)
    : links_(links),
      directory_(directory),
      thread_(start_loop("the refresher", [this](const std::stop_token& stop) { run(stop); })) {}

void Refresher::experiment_changed(int id) {
  const Lock lock(mutex_);
  if (changed_.insert(id).second) arrived_.notify_one();
}

void Refresher::upload_changed(const std::string& id) {
  const Lock lock(mutex_);
  if (uploads_.insert(std::string(kUploadScheme) + id).second) arrived_.notify_one();
}

void Refresher::page_loaded(const std::string& board_id) {
  const Lock lock(mutex_);
  if (loaded_.insert(board_id).second) arrived_.notify_one();
}

void Refresher::run(const std::stop_token& stop) {
  Time jobs_seen_at = now();
  do {
    Lock lock(mutex_);
    arrived_.wait_for(lock, stop, jobs_seen_at + kJobInterval - now(), [this]() REQUIRES(mutex_) {
      return !changed_.empty() || !uploads_.empty() || !loaded_.empty();
    });
    std::set<int> changed = std::exchange(changed_, {});
    const std::set<std::string> uploads = std::exchange(uploads_, {});
    const std::set<std::string> loaded = std::exchange(loaded_, {});
    lock.unlock();
    if (const Time time = now(); time >= jobs_seen_at + kJobInterval) {
      for (const JobPtr& job : directory_.jobs()) {
        if (job->state() != JobState::Queued && job->ended_at.value_or(time) > jobs_seen_at - kJobInterval)
          changed.insert(job->spec->experiment_id);
      }
      jobs_seen_at = time;
    }
    if (changed.empty() && uploads.empty() && loaded.empty()) continue;
    for (const BoardPtr& board : directory_.boards()) {
      const Allocation& allocation = board->current();
      const bool shows = std::ranges::any_of(board->sources, [&](const Source& source) {
        return changed.contains(source.experiment_id) || uploads.contains(source.uri);
      });
      if ((shows || loaded.contains(board->id)) && allocation.holds_slot())
        links_.send(allocation.agent_id, protocol::Refresh{allocation.id()});
    }
  } while (pause(stop, kLeastInterval));
}

}  // namespace tbhub::master
