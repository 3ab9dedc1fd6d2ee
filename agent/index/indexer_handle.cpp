#include "agent/index/indexer_handle.hpp"

#include <atomic>

#include "agent/index/child/child.hpp"
#include "common/base/check.hpp"
#include "common/base/error.hpp"
#include "common/base/mutex.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent::data {
namespace {

constexpr std::int64_t kIndexerMemoryBytes = 2 * kGiB;
constexpr int kMaxWaiting = 32;
constexpr std::int64_t kMaxRangeToStayIdle = 4 * kMiB;

struct Load {
  /// The limit is twice what one source uses, so that a large source delays no other.
  const std::size_t max_working = 2 * usable_cores();
  Mutex mutex;
  Condition has_room;
  std::size_t working GUARDED_BY(mutex) = 0;
  std::atomic<int> waiting = 0;
};

Load& indexer_load() {
  static Load load;
  return load;
}

class WorkSlot {
 public:
  explicit WorkSlot(const std::stop_token& stop) {
    Lock lock(load_.mutex);
    if (!load_.has_room.wait(lock, stop,
                             [this]() REQUIRES(load_.mutex) { return load_.working < load_.max_working; }))
      throw Error(Code::Unavailable, "the indexer was interrupted");
    ++load_.working;
  }
  WorkSlot(const WorkSlot&) = delete;

  ~WorkSlot() {
    const Lock lock(load_.mutex);
    CHECK(load_.working > 0);
    --load_.working;
    load_.has_room.notify_one();
  }

 private:
  Load& load_ = indexer_load();
};

}  // namespace

IndexerHandle::IndexerHandle() = default;

IndexerHandle::~IndexerHandle() { indexer_load().waiting -= is_waiting_ ? 1 : 0; }

std::string IndexerHandle::ask(const Fd& file, const IndexRequest& request, const std::stop_token& stop) {
  indexer_load().waiting -= std::exchange(is_waiting_, false) ? 1 : 0;
  longest_range_ = std::max(longest_range_, request.end - request.begin);
  const WorkSlot slot(stop);
  // A new indexer gets a second try, because the first may have died for a reason other than this range.
  for (bool is_last_try = false;; is_last_try = true) {
    if (!child_) child_ = std::make_unique<Child>(kIndexerRole, kIndexerMemoryBytes);
    try {
      return child_->ask({reinterpret_cast<const char*>(&request), sizeof request}, file.get(), stop);
    } catch (const Error&) {
      child_.reset();
      if (is_last_try || stop.stop_requested()) throw;
    }
  }
}

bool IndexerHandle::may_stay_idle() {
  indexer_load().waiting += std::exchange(is_waiting_, true) ? 0 : 1;
  return longest_range_ <= kMaxRangeToStayIdle && indexer_load().waiting <= kMaxWaiting;
}

}  // namespace tbhub::agent::data
