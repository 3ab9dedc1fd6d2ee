#pragma once

#include <list>
#include <memory>

#include "agent/sync/cache/poll_backoff.hpp"
#include "agent/sync/cache/replica.hpp"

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
  [[nodiscard]] Time next_due() const;
  void run_pass(std::unique_lock<std::mutex>& lock);
  void replace_reader(std::unique_lock<std::mutex>& lock, const MakeReader& make);
  void notify_subscribers(bool pass_has_ended);

  mutable std::mutex mutex_;
  std::function<void(Time)> schedule_;
  std::list<Subscriber> subscribers_;
  std::string reader_key_;
  MakeReader make_reader_;
  bool reader_is_outdated_ = true;
  std::int64_t earlier_requests_ = 0;
  std::stop_source stop_;

  PollBackoff backoff_{now()};
  Time passed_at_;
  Time polled_at_;
  Time next_poll_;
  Time next_scan_ = Time::max();
  Time earliest_scan_;
  /// While a pass runs, when it last got somewhere.
  std::optional<Time> progressed_at_;

  Replica replica_;
  /// Last, as it calls back until its end.
  std::unique_ptr<SourceReader> reader_;
};

}  // namespace tbhub::agent
