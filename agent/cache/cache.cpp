#include "agent/cache/cache.hpp"

#include <fmt/format.h>

#include "agent/sources/local_reader.hpp"
#include "agent/sources/store_reader.hpp"
#include "common/base/crypto.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kStopLimit = 2s;

std::string digest_of(const Strings& parts) {
  return digest(join(parts, std::string_view("\0", 1))).substr(0, 32);
}

/// What may be read of a path depends on the rules and the account, so a copy made under others is not used.
std::string key_of(const Origin& origin) {
  Strings parts{origin.uri, origin.store.prefix, origin.store.endpoint, origin.store.account};
  if (!origin.uri.starts_with('/')) return digest_of(parts);
  parts.insert(parts.end(), origin.rules.allowed.begin(), origin.rules.allowed.end());
  const protocol::UnixAccount& account = origin.rules.account;
  if (account != protocol::UnixAccount{.is_agents_own = true})
    parts.push_back(fmt::format("as {} {} {}", account.uid, account.gid, account.user));
  if (!account.namesake.empty())
    parts.push_back(fmt::format("or {} {}", account.namesake, fmt::join(account.taken_uids, " ")));
  return digest_of(parts);
}

}  // namespace

/// A thread that hangs on a dead filesystem outlives the cache, and keeps this alive.
struct Cache::Shared {
  Shared(const Path& folder, std::int64_t limit, std::shared_ptr<SharedRclone> shared_rclone)
      : space(folder, limit), rclone(std::move(shared_rclone)) {}

  [[nodiscard]] Poller::MakeReader reader_maker(const Origin& origin) const {
    return [this, origin](std::function<void()> has_news) {
      return origin.uri.starts_with('/')
                 ? make_local_reader(origin.uri, origin.rules, notifier, std::move(has_news))
                 : make_store_reader(origin.uri, origin.store, rclone);
    };
  }

  void serve(const std::string& key, Poller& poller) {
    while (true) {
      poller.serve();
      const std::lock_guard lock(mutex);
      if (poller.has_subscribers()) continue;
      pollers.erase(key);
      emptied.notify_all();
      return;
    }
  }

  Space space;
  std::shared_ptr<SharedRclone> rclone;
  std::shared_ptr<Notifier> notifier = std::make_shared<Notifier>();
  std::mutex mutex;
  std::condition_variable emptied;
  std::map<std::string, Poller> pollers;
};

Cache::Cache(const Path& folder, std::int64_t limit, std::shared_ptr<SharedRclone> rclone)
    : shared_(std::make_shared<Shared>(folder, limit, std::move(rclone))) {}

Cache::~Cache() {
  std::unique_lock lock(shared_->mutex);
  shared_->emptied.wait_for(lock, kStopLimit, [this] { return shared_->pollers.empty(); });
}

std::unique_ptr<Subscription> Cache::subscribe(const Origin& origin, Selection selection,
                                               std::function<void(bool)> changed) {
  const std::string key = key_of(origin);
  Strings access = origin.store.secrets();
  access.insert(access.end(), {origin.store.region, origin.store.anonymous ? "anonymous" : ""});
  const std::lock_guard lock(shared_->mutex);
  const auto [entry, is_new] = shared_->pollers.try_emplace(key, origin.uri, key, shared_->space);
  Poller& poller = entry->second;
  auto subscription =
      std::make_unique<Subscription>(poller, poller.join({std::move(selection), std::move(changed)},
                                                         digest_of(access), shared_->reader_maker(origin)));
  if (is_new) std::thread([shared = shared_, key, &poller] { shared->serve(key, poller); }).detach();
  return subscription;
}

}  // namespace tbhub::agent
