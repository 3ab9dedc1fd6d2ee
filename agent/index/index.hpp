#pragma once

#include <deque>
#include <list>
#include <thread>

#include "agent/index/index_file.hpp"
#include "agent/index/indexer_handle.hpp"
#include "common/base/mutex.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent::data {

/// Keeps an index file up to date with the requested event files. Unprivileged child processes, the indexers,
/// do the parsing, up to one for each core while there is that much work. Any thread may call the index.
class Index {
 public:
  /// `progress` is called, from any thread, whenever `find` or `problem` would return something new.
  Index(Path file, ReserveSpace reserve, std::function<void()> progress)
      : file_(std::move(file), std::move(reserve)), progress_(std::move(progress)) {}
  Index(const Index&) = delete;
  ~Index() { pause(); }

  /// See `IndexFile` for these three.
  std::int64_t load(const std::map<std::uint64_t, std::int64_t>& lengths) { return file_.load(lengths); }
  void seal(Durability durability) { file_.seal(durability); }
  [[nodiscard]] Indexed find(std::uint64_t id) const { return file_.find(id); }

  /// Has the file indexed up to `bytes`, which is the end of a record. An ID must never stand for other
  /// bytes. A request for a file that has failed retries it.
  void request(std::uint64_t id, const Path& path, std::int64_t bytes, bool has_corrupt_records);
  /// Returns whether that much of the file has been requested, and has not failed.
  [[nodiscard]] bool has_request(std::uint64_t id, std::int64_t bytes) const;
  void forget(std::uint64_t id);
  /// Returns why the file is not indexed as far as requested, worded as the end of a sentence.
  [[nodiscard]] std::string problem(std::uint64_t id) const;

  /// Waits until the file with this ID is done. Without an ID, waits for all files and then compacts the
  /// index.
  void wait(const std::stop_token& stop, std::optional<std::uint64_t> id = std::nullopt);
  /// Continues to check the segments that `load` trusted, and forgets the files that have a damaged segment.
  void verify(const std::function<bool()>& should_continue);
  /// Ends the indexers and drops the requests. No other call may be under way.
  void pause();

 private:
  /// `mutex_` guards the members of these two structs.
  struct File {
    Path path;
    /// The inode tells this file from a later one at the same path.
    ino_t inode = 0;
    bool has_corrupt_records = false;
    std::int64_t wanted = 0;
    /// The end of the ranges that are done or under way.
    std::int64_t planned = 0;
    /// True while the file is in the queue, or a worker is choosing its next range.
    bool is_queued = false;
    int ranges_under_way = 0;
    std::string problem;

    [[nodiscard]] bool is_busy() const { return is_queued || ranges_under_way > 0; }
  };
  struct Worker {
    bool has_ended = false;
    std::jthread thread;
  };

  void start_worker() REQUIRES(mutex_);
  void work(const std::stop_token& stop);
  /// Fails every queued file, when working on them would be in vain.
  void fail_queued(const std::string& problem) REQUIRES(mutex_);
  /// Indexes the next range of `file`. `seen` is a copy of `file` from when the worker took it.
  void index_next_range(std::uint64_t id, File& file, const File& seen, IndexerHandle& indexer,
                        const std::stop_token& stop);

  IndexFile file_;
  std::function<void()> progress_;

  mutable Mutex mutex_;
  Condition has_work_;
  Condition is_done_;
  std::map<std::uint64_t, std::shared_ptr<File>> files_ GUARDED_BY(mutex_);
  std::deque<std::uint64_t> queue_ GUARDED_BY(mutex_);
  std::size_t running_workers_ GUARDED_BY(mutex_) = 0;
  std::size_t busy_workers_ GUARDED_BY(mutex_) = 0;
  bool is_pausing_ GUARDED_BY(mutex_) = false;
  std::list<Worker> workers_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent::data
