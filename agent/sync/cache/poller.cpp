#include "agent/sync/cache/poller.hpp"

namespace tbhub::agent {
namespace {

/// However fast inotify's events come, passes are this far apart.
constexpr Duration kRestBetweenNews = 100ms;
/// Longer than it takes rclone to give up on a store.
constexpr Duration kHangsAfter = 25s;
constexpr Duration kOverdueAfter = 60s;

}  // namespace

Poller::Poller(std::string uri, std::string key, Space& space, std::function<void(Time)> schedule)
    : schedule_(std::move(schedule)), replica_(std::move(uri), std::move(key), space, [this] {
        const std::lock_guard lock(mutex_);
        heard_at_ = now();
        tell_subscribers(false);
      }) {}

Poller::Seat Poller::join(Subscriber subscriber, const std::string& reader_key, MakeReader make_reader) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(reader_key_, reader_key) != reader_key) reader_is_outdated_ = true;
  make_reader_ = std::move(make_reader);
  pace_.stirred(now());
  schedule_(now());
  return subscribers_.insert(subscribers_.end(), std::move(subscriber));
}

void Poller::leave(Seat seat) {
  std::unique_lock lock(mutex_);
  subscribers_.erase(seat);
  if (!subscribers_.empty()) return;
  const std::stop_source pass = std::exchange(stop_, {});
  schedule_(now());
  lock.unlock();
  pass.request_stop();
}

void Poller::select(Seat seat, Selection selection) {
  const std::lock_guard lock(mutex_);
  seat->selection = std::move(selection);
  next_look_ = std::min(next_look_, rests_until_);
  schedule_(next_due());
}

void Poller::stir() {
  const std::lock_guard lock(mutex_);
  pace_.stirred(now());
  next_poll_ = std::min(next_poll_, polled_at_ + Pace::kShortest);
  schedule_(next_due());
}

bool Poller::has_subscribers() const {
  const std::lock_guard lock(mutex_);
  return !subscribers_.empty();
}

Poller::Standing Poller::standing(Seat seat) const {
  const std::lock_guard lock(mutex_);
  return {seat->served, heard_at_ && now() - *heard_at_ > kHangsAfter,
          earlier_requests_ + (reader_ ? reader_->requests() : 0),
          seat->served && !heard_at_ && now() - std::max(next_due(), passed_at_) > kOverdueAfter};
}

Time Poller::next_due() const { return std::min(next_poll_, next_look_); }

std::optional<Time> Poller::step() {
  std::unique_lock lock(mutex_);
  if (subscribers_.empty()) {
    renew_reader(lock, {});
    lock.unlock();
    replica_.close([this] { return !has_subscribers(); });
    return std::nullopt;
  }
  if (reader_is_outdated_) renew_reader(lock, MakeReader(make_reader_));
  const bool is_due = next_due() <= now() || std::ranges::any_of(subscribers_, &Subscriber::is_new);
  if (is_due && !subscribers_.empty()) make_pass(lock);
  return next_due();
}

void Poller::renew_reader(std::unique_lock<std::mutex>& lock, const MakeReader& make) {
  reader_is_outdated_ = !make;
  std::unique_ptr<SourceReader> reader = std::move(reader_);
  if (reader) earlier_requests_ += reader->requests();
  lock.unlock();
  reader = !make ? nullptr : make([this] {
    const std::lock_guard held(mutex_);
    next_look_ = std::min(next_look_, rests_until_);
    schedule_(next_due());
  });
  lock.lock();
  reader_ = std::move(reader);
  for (Subscriber& subscriber : subscribers_) subscriber.is_new = true;
}

void Poller::make_pass(std::unique_lock<std::mutex>& lock) {
  const Time began = now();
  Effort effort = pace_.is_quiet(began) ? Effort::QuietPoll : Effort::Poll;
  if (began < next_poll_) effort = Effort::News;
  std::vector<Selection> selections;
  for (Subscriber& subscriber : subscribers_) {
    if (std::exchange(subscriber.is_new, false)) effort = Effort::Thorough;
    if (!contains(selections, subscriber.selection)) selections.push_back(subscriber.selection);
  }
  next_look_ = Time::max();
  rests_until_ = began + kRestBetweenNews;
  heard_at_ = began;
  const std::stop_token stop = stop_.get_token();
  lock.unlock();
  const Replica::Result result = replica_.pass(*reader_, effort, std::move(selections), stop);
  lock.lock();

  heard_at_.reset();
  passed_at_ = now();
  if (result.changed) pace_.changed(now());
  if (effort != Effort::News) polled_at_ = now();
  const Time next_poll = polled_at_ + pace_.interval(now());
  next_poll_ = effort == Effort::News ? std::min(next_poll_, next_poll) : next_poll;
  next_look_ = std::min(next_look_, result.look_again);
  for (Subscriber& subscriber : subscribers_)
    subscriber.served = subscriber.served || (!subscriber.is_new && !result.searching);
  tell_subscribers(true);
}

void Poller::tell_subscribers(bool pass_has_ended) {
  for (const Subscriber& subscriber : subscribers_) subscriber.changed(pass_has_ended);
}

}  // namespace tbhub::agent
