#pragma once

#include <list>
#include <memory>

#include "agent/sync/cache/poll_backoff.hpp"
#include "agent/sync/cache/replica.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// Makes the passes of one replica, for all the boards that show its source. Any thread may call it,
/// and only `run_due` blocks.
class Poller {
 public:
  /// Its argument is for the reader to call when a look is worth while.
  using MakeReader = std::function<std::unique_ptr<SourceReader>(std::function<void()> on_change)>;
  struct Subscriber {
    Selection selection;
    /// Must not block, nor call the poller. Its argument says whether a pass has ended.
    std::function<void(bool)> changed;
    /// The source has been gone through since it subscribed.
    bool is_scanned = false;
    bool is_new = true;
  };
  using SubscriberRef = std::list<Subscriber>::iterator;

  /// It calls `schedule`, which must not block, with the time by which it wants its next `run_due`.
  Poller(std::string uri, std::string key, DiskBudget& budget, std::function<void(Time)> schedule);

  /// `reader_key` tells whether `make_reader` differs from the one in use, as after a change of credentials.
  SubscriberRef subscribe(Subscriber subscriber, const std::string& reader_key, MakeReader make_reader);
  void unsubscribe(SubscriberRef subscriber);
  void select(SubscriberRef subscriber, Selection selection);
  /// Polls soon, and often for a while.
  void poll_soon();

  /// Makes a pass if one is due, and returns when the next is. With no subscriber left, it closes the replica
  /// and returns nothing.
  std::optional<Time> run_due();
  [[nodiscard]] bool has_subscribers() const;

  struct Status {
    bool is_scanned = false;
    /// A pass has not got anywhere for long.
    bool is_hung = false;
    std::int64_t requests = 0;
    /// Its next pass has long been due.
    bool is_overdue = false;
  };
  [[nodiscard]] Status status(SubscriberRef subscriber) const;
  [[nodiscard]] const Replica& replica() const { return replica_; }

 private:
  [[nodiscard]] Time next_due() const REQUIRES(mutex_);
  void schedule_scan() REQUIRES(mutex_);
  void notify_subscribers(bool pass_has_ended) REQUIRES(mutex_);
  // These three may block, and do not hold the mutex meanwhile.
  void close_reader();
  void open_reader_if_outdated();
  void run_pass_if_due();

  std::function<void(Time)> schedule_;
  mutable Mutex mutex_;
  std::list<Subscriber> subscribers_ GUARDED_BY(mutex_);
  std::string reader_key_ GUARDED_BY(mutex_);
  MakeReader make_reader_ GUARDED_BY(mutex_);
  bool reader_is_outdated_ GUARDED_BY(mutex_) = false;
  /// The count of store requests that earlier readers made.
  std::int64_t earlier_requests_ GUARDED_BY(mutex_) = 0;
  /// Interrupts the pass when the last subscriber leaves.
  std::stop_source stop_ GUARDED_BY(mutex_);

  PollBackoff backoff_ GUARDED_BY(mutex_){now()};
  Time passed_at_ GUARDED_BY(mutex_);
  Time polled_at_ GUARDED_BY(mutex_);
  Time next_poll_ GUARDED_BY(mutex_);
  /// When a scan between polls is due, because of inotify or an unfinished search.
  Time next_scan_ GUARDED_BY(mutex_) = Time::max();
  Time earliest_scan_ GUARDED_BY(mutex_);
  /// While a pass runs, this is when it last made progress.
  std::optional<Time> progressed_at_ GUARDED_BY(mutex_);

  Replica replica_;
  /// Last, as it calls back until its end.
  std::unique_ptr<SourceReader> reader_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
