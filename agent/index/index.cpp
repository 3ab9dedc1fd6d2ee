#include "agent/index/index.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/check.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"
#include "common/base/thread.hpp"
#include "common/events/records.hpp"

namespace tbhub::agent::data {
namespace {

/// A longer range is cut in two, so that several cores can work on one file and an indexer needs little
/// memory.
constexpr std::int64_t kMaxRangeBytes = 32 * kMiB;
/// An idle indexer ends after the short timeout, or after the long one if `may_stay_idle` allows.
constexpr Duration kShortIdleTimeout = 200ms;
constexpr Duration kLongIdleTimeout = 10s;
/// Work that ends sooner than this is not worth starting another indexer.
constexpr Duration kAddWorkerAfter = 40ms;

/// Returns the end of the first record that ends at or after `target`.
std::int64_t record_end_after(const Fd& file, std::int64_t begin, std::int64_t target) {
  while (begin < target) {
    const std::string piece = read_at(file, begin, 64 * kKiB);
    if (piece.size() < events::kHeaderBytes)
      throw Error(Code::Internal, "the copy has no record at byte {}", begin);
    std::size_t at = 0;
    while (at + events::kHeaderBytes <= piece.size() && std::cmp_less(at, target - begin)) {
      at += events::kFrameBytes +
            std::min<std::uint64_t>(events::payload_length(std::string_view(piece).substr(at)),
                                    events::kMaxPayloadBytes);
    }
    begin += static_cast<std::int64_t>(at);
  }
  return begin;
}

}  // namespace

void Index::request(std::uint64_t id, const Path& path, std::int64_t bytes, bool has_corrupt_records) {
  if (has_request(id, bytes)) return;
  const std::int64_t indexed = file_.find(id).bytes;
  struct stat status{};
  if (indexed < bytes) stat(path.c_str(), &status);
  const Lock lock(mutex_);
  std::shared_ptr<File>& file = files_[id];
  if (!file || (!file->problem.empty() && !file->is_busy())) {
    file =
        std::make_shared<File>(File{.path = path, .planned = indexed, .problem = file ? file->problem : ""});
  }
  file->wanted = bytes;
  file->has_corrupt_records = has_corrupt_records;
  if (indexed >= bytes) file->problem.clear();
  if (file->planned >= bytes) return;
  file->inode = status.st_ino;
  if (std::exchange(file->is_queued, true)) return;
  queue_.push_back(id);
  if (running_workers_ == 0) start_worker();
  has_work_.notify_one();
}

bool Index::has_request(std::uint64_t id, std::int64_t bytes) const {
  const Lock lock(mutex_);
  const auto file = files_.find(id);
  return bytes == 0 ||
         (file != files_.end() && file->second->wanted >= bytes && file->second->problem.empty());
}

void Index::forget(std::uint64_t id) {
  {
    const Lock lock(mutex_);
    files_.erase(id);
  }
  file_.forget(id);
}

std::string Index::problem(std::uint64_t id) const {
  const Lock lock(mutex_);
  const auto file = files_.find(id);
  return file == files_.end() ? "" : file->second->problem;
}

void Index::wait(const std::stop_token& stop, std::optional<std::uint64_t> id) {
  Lock lock(mutex_);
  is_done_.wait(lock, stop, [&]() REQUIRES(mutex_) {
    if (!id) return queue_.empty() && busy_workers_ == 0;
    const auto file = files_.find(*id);
    return file == files_.end() || !file->second->is_busy();
  });
  lock.unlock();
  try {
    if (!id && file_.compact()) progress_();
  } catch (const std::system_error& error) {
    log::debug("an index stays as large as it is: {}", error.what());
  }
}

void Index::pause() {
  Lock lock(mutex_);
  is_pausing_ = true;
  std::list<Worker> workers = std::exchange(workers_, {});
  lock.unlock();
  for (Worker& worker : workers) worker.thread.request_stop();
  workers.clear();
  lock.lock();
  is_pausing_ = false;
  queue_.clear();
  files_.clear();
}

void Index::start_worker() {
  workers_.remove_if([](const Worker& worker) { return worker.has_ended; });
  Worker& worker = workers_.emplace_back();
  try {
    worker.thread = start_thread("an index worker", [this, &worker](const std::stop_token& stop) {
      work(stop);
      const Lock lock(mutex_);
      worker.has_ended = true;
    });
    ++running_workers_;
  } catch (const std::system_error& error) {
    workers_.pop_back();
    // With no worker, `wait` would never return. The next request for each file tries again.
    if (running_workers_ == 0) fail_queued("the agent cannot start a thread: " + error.code().message());
  }
}

void Index::work(const std::stop_token& stop) {
  static const std::size_t cores = usable_cores();
  IndexerHandle indexer;
  Lock lock(mutex_);
  const auto gets_work_within = [&](Duration limit) REQUIRES(mutex_) {
    return has_work_.wait_for(lock, stop, limit, [this]() REQUIRES(mutex_) { return !queue_.empty(); }) &&
           !stop.stop_requested();
  };
  while (gets_work_within(kShortIdleTimeout) ||
         (indexer.may_stay_idle() && gets_work_within(kLongIdleTimeout))) {
    ++busy_workers_;
    for (const Time began = now(); !queue_.empty() && !stop.stop_requested();) {
      if (now() - began > kAddWorkerAfter && busy_workers_ == running_workers_ && running_workers_ < cores &&
          !is_pausing_)
        start_worker();
      const std::uint64_t id = queue_.front();
      queue_.pop_front();
      const auto found = files_.find(id);
      if (found == files_.end()) continue;
      const std::shared_ptr<File> file = found->second;
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the copy is read without the lock
      const File seen = *file;
      ++file->ranges_under_way;
      lock.unlock();
      index_next_range(id, *file, seen, indexer, stop);
      lock.lock();
      --file->ranges_under_way;
      is_done_.notify_all();
    }
    --busy_workers_;
    is_done_.notify_all();
  }
  CHECK(busy_workers_ < running_workers_);
  --running_workers_;
}

void Index::fail_queued(const std::string& problem) {
  for (const std::uint64_t id : std::exchange(queue_, {})) {
    if (const auto file = files_.find(id); file != files_.end()) {
      file->second->is_queued = false;
      file->second->problem = problem;
    }
  }
}

void Index::verify(const std::function<bool()>& should_continue) {
  try {
    while (should_continue()) {
      const std::optional<IndexFile::Verification> verification = file_.verify_next();
      if (!verification) return;
      if (verification->is_intact) continue;
      log::warning("a part of an index is damaged, and is made again");
      forget(verification->file_id);
    }
  } catch (const std::system_error& error) {
    log::debug("an index cannot be checked: {}", error.what());
  }
}

void Index::index_next_range(std::uint64_t id, File& file, const File& seen, IndexerHandle& indexer,
                             const std::stop_token& stop) try {
  IndexRequest range{seen.planned, seen.wanted, seen.has_corrupt_records ? 1 : 0};
  bool has_range = false;
  bool lacks_room = false;
  std::string problem;
  try {
    const Fd opened = open_file(seen.path, O_RDONLY);
    struct stat status{};
    if (fstat(opened.get(), &status) != 0 || status.st_ino != seen.inode)
      throw Error(Code::Unavailable, "it has just changed");
    if (range.end - range.begin > kMaxRangeBytes)
      range.end = record_end_after(opened, range.begin, range.begin + (kMaxRangeBytes / 2));
    {
      const Lock held(mutex_);
      has_range = true;
      file.planned = range.end;
      file.is_queued = file.planned < file.wanted;
      if (file.is_queued) {
        queue_.push_back(id);
        has_work_.notify_one();
      }
    }
    if (seen.ranges_under_way == 0) range.begin = file_.merged_begin(id, range.begin, range.end);
    if (!file_.add(id, range.begin, range.end, indexer.ask(opened, range, stop))) {
      lacks_room = true;
      problem =
          "its index does not fit in the agent's cache_size; choose fewer runs, end other boards, or have "
          "that raised";
    }
  } catch (const std::system_error& error) {
    lacks_room = error.code().value() == ENOSPC || error.code().value() == EDQUOT;
    problem =
        lacks_room ? "the agent's disk is full; free some space in its state_dir" : error.code().message();
  } catch (const std::exception& error) {
    problem = error.what();
  }
  const std::int64_t indexed = file_.find(id).bytes;
  Lock lock(mutex_);
  if (!has_range) file.is_queued = false;
  if (lacks_room) fail_queued(problem);
  if (!problem.empty() || indexed >= file.planned) file.problem = std::move(problem);
  const bool is_forgotten = !files_.contains(id);
  lock.unlock();
  if (is_forgotten) file_.forget(id);
  // Progress is reported before the range counts as done, so that whoever waits for the range has been told.
  progress_();
} catch (const std::exception& error) {
  // The worker must go on, because other threads wait for it.
  log::error("an index worker failed: {}", error.what());
}

}  // namespace tbhub::agent::data
