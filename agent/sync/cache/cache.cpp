#include "agent/sync/cache/cache.hpp"

#include <fmt/format.h>

#include "agent/sync/cache/timer_pool.hpp"
#include "agent/sync/sources/local_reader.hpp"
#include "agent/sync/sources/store_reader.hpp"
#include "common/base/crypto.hpp"
#include "common/base/mutex.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kStopTimeout = 2s;
constexpr std::size_t kMaxThreads = 2048;
constexpr std::size_t kThreadsPerBoard = 16;

std::string digest_of(const Strings& parts) {
  return digest(join(parts, std::string_view("\0", 1))).substr(0, 32);
}

/// Names a replica's folder. The rules and the account decide what may be read under a path, so they are part
/// of the key. The key is stored data: a change would make every agent copy its sources again.
std::string key_of(const SourceLocation& location) {
  Strings parts{location.uri, location.store.prefix, location.store.endpoint, location.store.account};
  if (!location.uri.starts_with('/')) return digest_of(parts);
  parts.insert(parts.end(), location.rules.allowed.begin(), location.rules.allowed.end());
  const protocol::UnixAccount& account = location.rules.account;
  if (account != protocol::UnixAccount{.is_agents_own = true})
    parts.push_back(fmt::format("as {} {} {}", account.uid, account.gid, account.user));
  if (!account.namesake.empty())
    parts.push_back(fmt::format("or {} {}", account.namesake, fmt::join(account.taken_uids, " ")));
  return digest_of(parts);
}

}  // namespace

/// A thread that hangs on a dead filesystem outlives the cache, and keeps this state alive.
struct Cache::Shared {
  Shared(const Path& folder, std::int64_t limit, std::shared_ptr<SharedRclone> shared_rclone)
      : budget(folder, limit), rclone(std::move(shared_rclone)) {}

  [[nodiscard]] Poller::MakeReader reader_factory(const SourceLocation& location) const {
    return [this, location](std::function<void()> on_change) {
      return location.uri.starts_with('/')
                 ? make_local_reader(location.uri, location.rules, watcher, std::move(on_change))
                 : make_store_reader(location.uri, location.store, rclone);
    };
  }

  std::optional<Time> run_due(const std::string& key) {
    Lock lock(mutex);
    Poller& poller = sources.at(key).poller;
    lock.unlock();
    if (const std::optional<Time> next = poller.run_due()) return next;
    lock.lock();
    if (poller.has_subscribers()) return now();
    sources.erase(key);
    emptied.notify_all();
    return std::nullopt;
  }

  struct Source {
    Source(Shared& cache, const std::string& uri, const std::string& key)
        : timer(TimerPool::make_timer([&cache, key] { return cache.run_due(key); })),
          poller(uri, key, cache.budget, std::bind_front(&TimerPool::schedule, &cache.timers, timer)) {}

    TimerPool::TimerPtr timer;
    Poller poller;
    std::string last_tenant;
    std::string tenants_digest;
  };

  TimerPool timers{kMaxThreads, kThreadsPerBoard};
  DiskBudget budget;
  std::shared_ptr<SharedRclone> rclone;
  std::shared_ptr<FileWatcher> watcher = std::make_shared<FileWatcher>();
  Mutex mutex;
  Condition emptied;
  std::map<std::string, Source> sources GUARDED_BY(mutex);
};

Cache::Cache(const Path& folder, std::int64_t limit, std::shared_ptr<SharedRclone> rclone)
    : shared_(std::make_shared<Shared>(folder, limit, std::move(rclone))),
      thread_(start_loop("the cache's timer",
                         [shared = shared_](const std::stop_token& stop) { shared->timers.run(stop); })) {}

Cache::~Cache() {
  Lock lock(shared_->mutex);
  const auto is_empty = [this]() REQUIRES(shared_->mutex) { return shared_->sources.empty(); };
  if (shared_->emptied.wait_for(lock, kStopTimeout, is_empty)) return;
  thread_.request_stop();
  thread_.detach();
}

std::unique_ptr<Subscription> Cache::subscribe(const Tenant& tenant, const SourceLocation& location,
                                               Selection selection, std::function<void(bool)> changed) {
  const std::string key = key_of(location);
  Strings credentials = location.store.secrets();
  credentials.insert(credentials.end(), {location.store.region, location.store.anonymous ? "anonymous" : ""});
  const Lock lock(shared_->mutex);
  const auto [entry, is_new] = shared_->sources.try_emplace(key, *shared_, location.uri, key);
  if (is_new) shared_->budget.set_owner(key, tenant.owner_id);
  // Sources share threads only if the same boards have asked for them, so none waits behind another board's.
  std::string& tenants = entry->second.tenants_digest;
  if (std::exchange(entry->second.last_tenant, tenant.allocation_id) != tenant.allocation_id)
    tenants = digest_of({tenants, tenant.allocation_id});
  shared_->timers.set_owner(entry->second.timer, tenants);
  Poller& poller = entry->second.poller;
  return std::make_unique<Subscription>(
      poller, poller.subscribe({std::move(selection), std::move(changed)}, digest_of(credentials),
                               shared_->reader_factory(location)));
}

}  // namespace tbhub::agent
