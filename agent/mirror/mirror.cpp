#include "agent/mirror/mirror.hpp"

#include <list>

#include "agent/mirror/source_sync.hpp"
#include "common/base/pause.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kPollInterval = 1s;
constexpr Duration kLongestPollInterval = 30s;
/// A large, quiet tree is searched for a fiftieth of the time at most.
constexpr int kRestPerSearch = 50;
constexpr Duration kStopLimit = 1s;

}  // namespace

/// A thread that hangs on a dead filesystem outlives the mirror, and keeps this alive.
struct Mirror::Shared {
  Shared(Path root, Path staging) : tree(std::move(root), std::move(staging)) {}

  void keep_in_sync(SourceSync& sync, std::size_t index, const std::stop_token& stop) {
    Duration rest{};
    do {
      const Time began = now();
      SourceSync::Result result = sync.pass(stop);
      const std::lock_guard lock(mutex);
      const bool quiet = result.status.bytes == statuses[index].bytes;
      rest = quiet ? std::clamp((now() - began) * kRestPerSearch, kPollInterval, kLongestPollInterval)
                   : kPollInterval;
      statuses[index] = std::move(result.status);
      needs_reload = needs_reload || result.needs_reload;
      if (changed) changed();
    } while (pause(stop, rest));
    const std::lock_guard lock(mutex);
    --running;
    finished.notify_all();
  }

  Tree tree;
  std::list<SourceSync> syncs;
  std::mutex mutex;
  std::condition_variable finished;
  std::function<void()> changed;
  std::vector<protocol::SourceStatus> statuses;
  bool needs_reload = false;
  std::size_t running = 0;
};

Mirror::Mirror(const std::vector<protocol::SourceSpec>& sources, const PathRules& rules, Path tree,
               Path staging, std::function<void()> changed)
    : shared_(std::make_shared<Shared>(std::move(tree), std::move(staging))) {
  shared_->changed = std::move(changed);
  shared_->statuses.resize(sources.size());
  shared_->running = sources.size();
  Strings names;
  for (const protocol::SourceSpec& source : sources) names.push_back(source.name);
  for (const protocol::SourceSpec& source : sources) {
    SourceSync& sync =
        shared_->syncs.emplace_back(source, names, make_local_reader(source.uri, rules), shared_->tree);
    threads_.emplace_back([shared = shared_, &sync, index = threads_.size()](const std::stop_token& stop) {
      shared->keep_in_sync(sync, index, stop);
    });
  }
}

Mirror::~Mirror() {
  for (std::jthread& thread : threads_) thread.request_stop();
  shared_->tree.close();
  std::unique_lock lock(shared_->mutex);
  shared_->changed = nullptr;
  if (shared_->finished.wait_for(lock, kStopLimit, [this] { return shared_->running == 0; })) return;
  for (std::jthread& thread : threads_) thread.detach();
}

std::vector<protocol::SourceStatus> Mirror::statuses() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->statuses;
}

bool Mirror::first_pass_done() const {
  const std::lock_guard lock(shared_->mutex);
  return std::ranges::count(shared_->statuses, protocol::SourceState::Syncing,
                            &protocol::SourceStatus::state) == 0;
}

bool Mirror::has_events() const { return std::ranges::any_of(shared_->syncs, &SourceSync::has_events); }

bool Mirror::take_reload() {
  const std::lock_guard lock(shared_->mutex);
  return std::exchange(shared_->needs_reload, false);
}

}  // namespace tbhub::agent
