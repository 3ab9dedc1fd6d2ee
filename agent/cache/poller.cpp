#include "agent/cache/poller.hpp"

namespace tbhub::agent {
namespace {

/// However fast inotify's events come, passes are this far apart.
constexpr Duration kRestBetweenNews = 100ms;
/// Longer than it takes rclone to give up on a store.
constexpr Duration kHangsAfter = 25s;

}  // namespace

Poller::Poller(std::string uri, std::string key, Space& space)
    : replica_(std::move(uri), std::move(key), space, [this] {
        const std::lock_guard lock(mutex_);
        heard_at_ = now();
        tell_subscribers(false);
      }) {}

Poller::Seat Poller::join(Subscriber subscriber, const std::string& reader_key, MakeReader make_reader) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(reader_key_, reader_key) != reader_key) reader_is_outdated_ = true;
  make_reader_ = std::move(make_reader);
  pace_.stirred(now());
  woken_.notify_one();
  return subscribers_.insert(subscribers_.end(), std::move(subscriber));
}

void Poller::leave(Seat seat) {
  std::unique_lock lock(mutex_);
  subscribers_.erase(seat);
  if (!subscribers_.empty()) return;
  const std::stop_source pass = std::exchange(stop_, {});
  woken_.notify_one();
  lock.unlock();
  pass.request_stop();
}

void Poller::select(Seat seat, Selection selection) {
  const std::lock_guard lock(mutex_);
  seat->selection = std::move(selection);
  next_look_ = std::min(next_look_, rests_until_);
  woken_.notify_one();
}

void Poller::stir() {
  const std::lock_guard lock(mutex_);
  pace_.stirred(now());
  next_poll_ = std::min(next_poll_, polled_at_ + Pace::kShortest);
  woken_.notify_one();
}

bool Poller::has_subscribers() const {
  const std::lock_guard lock(mutex_);
  return !subscribers_.empty();
}

Poller::Standing Poller::standing(Seat seat) const {
  const std::lock_guard lock(mutex_);
  return {seat->served, heard_at_ && now() - *heard_at_ > kHangsAfter,
          earlier_requests_ + (reader_ ? reader_->requests() : 0)};
}

void Poller::serve() {
  std::unique_lock lock(mutex_);
  while (!subscribers_.empty()) {
    const Duration rest = std::min(next_poll_, next_look_) - now();
    if (reader_is_outdated_) {
      renew_reader(lock, MakeReader(make_reader_));
    } else if (rest <= 0s || std::ranges::any_of(subscribers_, &Subscriber::is_new)) {
      make_pass(lock);
    } else {
      woken_.wait_for(lock, rest);
    }
  }
  renew_reader(lock, {});
  lock.unlock();
  replica_.close([this] { return !has_subscribers(); });
}

void Poller::renew_reader(std::unique_lock<std::mutex>& lock, const MakeReader& make) {
  reader_is_outdated_ = !make;
  std::unique_ptr<SourceReader> reader = std::move(reader_);
  if (reader) earlier_requests_ += reader->requests();
  lock.unlock();
  reader = !make ? nullptr : make([this] {
    const std::lock_guard held(mutex_);
    next_look_ = std::min(next_look_, rests_until_);
    woken_.notify_one();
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
