#pragma once

#include <list>
#include <memory>

#include "agent/sync/cache/poll_backoff.hpp"
#include "agent/sync/cache/replica.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// Runs the passes of one replica, for all the boards that show its source. Any thread may call the poller,
/// and only `run_due` blocks.
class Poller {
 public:
  /// Makes a reader, which calls `on_change` when the source is worth scanning before the next poll.
  using MakeReader = std::function<std::unique_ptr<SourceReader>(std::function<void()> on_change)>;
  struct Subscriber {
    Selection selection;
    /// This callback must neither block nor call the poller. Its argument says whether a pass has ended.
    std::function<void(bool)> changed;
    /// True once the whole source has been scanned for the subscription's present selection.
    bool is_scanned = false;
    bool is_new = true;
    /// The selection has changed since the last pass began.
    bool has_reselected = false;
  };
  using SubscriberRef = std::list<Subscriber>::iterator;

  /// The poller tells `schedule`, which must not block, by when `run_due` should next be called.
  Poller(std::string uri, std::string key, DiskBudget& budget, std::function<void(Time)> schedule);

  /// A new `reader_key`, as after a change of credentials, makes the poller replace its reader.
  SubscriberRef subscribe(Subscriber subscriber, const std::string& reader_key, MakeReader make_reader);
  void unsubscribe(SubscriberRef subscriber);
  void select(SubscriberRef subscriber, Selection selection);
  /// Polls soon, and often for a while.
  void poll_soon();

  /// Runs a pass if one is due, and returns when the next is due. With no subscriber left, it closes the
  /// replica and returns nothing.
  std::optional<Time> run_due();
  [[nodiscard]] bool has_subscribers() const;

  struct Status {
    bool is_scanned = false;
    /// True if the running pass has made no progress for a long time.
    bool is_hung = false;
    std::int64_t requests = 0;
    /// True if the next pass has been waiting for a thread for a long time.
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
  /// The reader comes last, because it calls back until it is destroyed.
  std::unique_ptr<SourceReader> reader_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
