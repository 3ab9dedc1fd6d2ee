#pragma once

#include <atomic>
#include <memory>

#include "common/base/mutex.hpp"
#include "master/core/model/lease.hpp"

namespace tbhub::master {

/// What this master knows of the database and of who leads. Any thread may read this state.
class LeaderState {
 public:
  /// Returns zero unless this master leads.
  [[nodiscard]] std::int64_t epoch() const { return epoch_; }
  /// Returns the other master that led when the database last answered, or null.
  [[nodiscard]] std::shared_ptr<const Peer> leader() const {
    const Lock lock(mutex_);
    return leader_;
  }
  [[nodiscard]] bool has_database() const { return !is_cut_off_ && now() - answered_at_.load() < kSilence; }
  /// Whether this master may have missed changes although it has seen no failure, as after a pause. The next
  /// query settles that.
  [[nodiscard]] bool may_be_stale(Time time) const {
    return !is_cut_off_ && time - caught_up_at_.load() >= kSilence;
  }
  /// Throws unless this master leads and can store changes.
  void require_writable() const;

  void set_epoch(std::int64_t epoch) { epoch_ = epoch; }
  void set_leader(const Peer* leader);
  /// Both return true if the connection's state has changed.
  bool note_answer();
  bool note_failure() { return !is_cut_off_.exchange(true); }
  /// Records that this master has read everything that was stored before `asked_at`.
  void note_caught_up(Time asked_at) { caught_up_at_ = asked_at; }

 private:
  /// This is shorter than the lease, so that a leader stops trusting its memory before another can take over.
  static constexpr Duration kSilence = kLeaseTime - kBeatInterval;

  std::atomic<std::int64_t> epoch_ = 0;
  std::atomic<bool> is_cut_off_ = false;
  std::atomic<Time> answered_at_;
  std::atomic<Time> caught_up_at_;
  mutable Mutex mutex_;
  std::shared_ptr<const Peer> leader_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::master
