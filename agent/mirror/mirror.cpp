#include "agent/mirror/mirror.hpp"

#include <condition_variable>

#include "agent/mirror/local_reader.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kPollInterval = 1s;
constexpr Duration kLongestPollInterval = 30s;
/// A large, quiet tree is searched for a fiftieth of the time at most.
constexpr int kRestPerSearch = 50;
constexpr Duration kStopLimit = 1s;

Duration rest_after(Duration pass, const protocol::SourceStatus& status,
                    const protocol::SourceStatus& previous) {
  const bool quiet = status.bytes == previous.bytes && status.state == previous.state;
  return quiet ? std::clamp(pass * kRestPerSearch, kPollInterval, kLongestPollInterval) : kPollInterval;
}

}  // namespace

/// A thread that hangs on a dead filesystem outlives the mirror, and keeps this alive.
struct Mirror::Shared {
  Shared(Path root, Path staging) : tree(std::move(root), std::move(staging)) {}

  void keep_in_sync(Sync& sync, std::size_t index, const std::stop_token& stop) {
    std::unique_lock lock(mutex);
    Time next_pass;
    std::uint64_t heard = refreshes;
    while (!stop.stop_requested()) {
      const bool has_news = std::exchange(heard, refreshes) != refreshes;
      const Time began = now();
      const bool due = began >= next_pass;
      lock.unlock();
      std::optional<Sync::Result> news = has_news ? sync.refresh(stop) : std::nullopt;
      std::optional<Sync::Result> passed = due ? std::optional(sync.pass(stop)) : std::nullopt;
      lock.lock();
      if (passed) next_pass = now() + rest_after(now() - began, passed->status, statuses[index]);
      publish(index, std::move(news));
      publish(index, std::move(passed));
      stirred.wait_for(lock, stop, next_pass - now(), [&] { return refreshes != heard; });
    }
    --running;
    stirred.notify_all();
  }

  void publish(std::size_t index, std::optional<Sync::Result> result) {
    if (!result) return;
    statuses[index] = std::move(result->status);
    needs_reload = needs_reload || result->needs_reload;
    if (changed) changed();
  }

  Tree tree;
  std::vector<std::unique_ptr<Sync>> syncs;
  std::mutex mutex;
  std::condition_variable_any stirred;
  std::uint64_t refreshes = 0;
  std::function<void()> changed;
  std::vector<protocol::SourceStatus> statuses;
  bool needs_reload = false;
  std::size_t running = 0;
};

Mirror::Mirror(const std::vector<protocol::SourceSpec>& sources, const PathRules& rules,
               const FetchFeed& feed, Path tree, Path staging, std::function<void()> changed)
    : shared_(std::make_shared<Shared>(std::move(tree), std::move(staging))) {
  shared_->changed = std::move(changed);
  shared_->statuses.resize(sources.size());
  shared_->running = sources.size();
  Strings names;
  for (const protocol::SourceSpec& source : sources) names.push_back(source.name);
  for (const protocol::SourceSpec& source : sources) {
    if (source.experiment_id == 0) {
      shared_->syncs.push_back(
          std::make_unique<SourceSync>(source, names, make_local_reader(source.uri, rules), shared_->tree));
    } else {
      shared_->syncs.push_back(std::make_unique<ExperimentSync>(source, rules, feed, shared_->tree));
    }
    Sync& sync = *shared_->syncs.back();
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
  if (shared_->stirred.wait_for(lock, kStopLimit, [this] { return shared_->running == 0; })) return;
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

bool Mirror::has_events() const { return std::ranges::any_of(shared_->syncs, &Sync::has_events); }

bool Mirror::take_reload() {
  const std::lock_guard lock(shared_->mutex);
  return std::exchange(shared_->needs_reload, false);
}

void Mirror::refresh() {
  const std::lock_guard lock(shared_->mutex);
  ++shared_->refreshes;
  shared_->stirred.notify_all();
}

}  // namespace tbhub::agent
