#pragma once

#include <future>

#include "common/base/worker_pool.hpp"
#include "master/summaries/import.hpp"

namespace tbhub::master {

/// A call waits this long at most, which is well within the time after which clients give up.
constexpr Duration kMaxSummaryWait = 20s;

/// Decides when trials' event files are read, and reads them on threads of its own. It follows running jobs
/// by itself. Only `refresh_for_ranking` blocks.
class Summariser {
 public:
  explicit Summariser(const SummaryContext& context);
  Summariser(const Summariser&) = delete;
  ~Summariser() { stop(); }

  struct Request {
    int experiment_id = 0;
    /// Whose share of the threads the work takes.
    int user_id = 0;
    /// An empty set means all trials.
    std::set<int> trial_ids;
    OpenBoard open_board;
  };
  /// The result lists what went wrong, once the files have been read as they are at this call or later.
  std::shared_future<Strings> refresh(Request request);
  /// Waits for such a refresh, and returns nothing if it takes longer than `limit`. The user's next call then
  /// waits for that same refresh, so that trying again leads to an end however long the reading takes.
  std::optional<Strings> refresh_for_ranking(Request request, Duration limit);
  /// Begins a refresh for a page that stays open, unless the experiment has been read lately. Returns what
  /// went wrong the last time.
  Strings keep_fresh(Request request);

  /// Begins an import, or finds the one with this key that nobody has collected yet.
  std::shared_future<ImportResult> import(const std::string& key, const Call& call, ImportRequest request);
  void collect_import(const std::string& key);

  void stop();

 private:
  struct Waiting {
    Request request;
    std::promise<Strings> promise;
    std::shared_future<Strings> result = promise.get_future();
  };
  /// A series of refreshes, with rests between them that keep their cost to a small share of the time.
  struct Pace {
    bool is_busy = false;
    Time next_at;
    Strings problems;
  };
  struct Importing {
    std::shared_future<ImportResult> result;
    Time asked_at;
  };

  std::shared_future<Strings> enqueue(Request request) REQUIRES(mutex_);
  void work_off(int experiment_id, Time asked_at);
  void follow_jobs(const std::stop_token& stop);
  /// Returns whether any job is still to be read.
  bool refresh_jobs();

  SummaryContext context_;
  Mutex mutex_;
  /// The refreshes that have not begun, by experiment. A later request joins one.
  std::map<int, Waiting> waiting_ GUARDED_BY(mutex_);
  /// These two are by experiment.
  std::map<int, Pace> pages_ GUARDED_BY(mutex_);
  std::map<int, Pace> jobs_ GUARDED_BY(mutex_);
  /// The trials of the jobs that have ended lately, and whether each has been read since.
  std::map<int, bool> ended_ GUARDED_BY(mutex_);
  /// By experiment and user, the refreshes that a ranking gave up on, and when.
  std::map<std::pair<int, int>, std::pair<std::shared_future<Strings>, Time>> overdue_ GUARDED_BY(mutex_);
  std::map<std::string, Importing> imports_ GUARDED_BY(mutex_);
  WorkerPool workers_{8, 4096, 2};
  std::jthread thread_;
};

}  // namespace tbhub::master
