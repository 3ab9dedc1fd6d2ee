#include "agent/sync/cache/poller.hpp"

#include "common/base/check.hpp"

namespace tbhub::agent {
namespace {

/// However fast inotify's events come, passes begin at least this far apart.
constexpr Duration kMinPassInterval = 100ms;
/// This is longer than rclone takes to give up on a store.
constexpr Duration kPassHungAfter = 25s;
constexpr Duration kOverdueAfter = 60s;

}  // namespace

Poller::Poller(std::string uri, std::string key, DiskBudget& budget, std::function<void(Time)> schedule)
    : schedule_(std::move(schedule)), replica_(std::move(uri), std::move(key), budget, [this] {
        const Lock lock(mutex_);
        progressed_at_ = now();
        notify_subscribers(false);
      }) {}

Poller::SubscriberRef Poller::subscribe(Subscriber subscriber, const std::string& reader_key,
                                        MakeReader make_reader) {
  const Lock lock(mutex_);
  if (std::exchange(reader_key_, reader_key) != reader_key) reader_is_outdated_ = true;
  make_reader_ = std::move(make_reader);
  backoff_.speed_up(now());
  schedule_(now());
  return subscribers_.insert(subscribers_.end(), std::move(subscriber));
}

void Poller::unsubscribe(SubscriberRef subscriber) {
  Lock lock(mutex_);
  subscribers_.erase(subscriber);
  if (!subscribers_.empty()) return;
  const std::stop_source pass = std::exchange(stop_, {});
  schedule_(now());
  lock.unlock();
  pass.request_stop();
}

void Poller::select(SubscriberRef subscriber, Selection selection) {
  const Lock lock(mutex_);
  subscriber->selection = std::move(selection);
  subscriber->is_scanned = false;
  subscriber->has_reselected = true;
  schedule_scan();
}

void Poller::schedule_scan() {
  next_scan_ = std::min(next_scan_, earliest_scan_);
  schedule_(next_due());
}

void Poller::poll_soon() {
  const Lock lock(mutex_);
  backoff_.speed_up(now());
  next_poll_ = std::min(next_poll_, polled_at_ + PollBackoff::kShortest);
  schedule_(next_due());
}

bool Poller::has_subscribers() const {
  const Lock lock(mutex_);
  return !subscribers_.empty();
}

Poller::Status Poller::status(SubscriberRef subscriber) const {
  const Lock lock(mutex_);
  return {
      subscriber->is_scanned, progressed_at_ && now() - *progressed_at_ > kPassHungAfter,
      earlier_requests_ + (reader_ ? reader_->requests() : 0),
      subscriber->is_scanned && !progressed_at_ && now() - std::max(next_due(), passed_at_) > kOverdueAfter};
}

Time Poller::next_due() const { return std::min(next_poll_, next_scan_); }

std::optional<Time> Poller::run_due() {
  if (!has_subscribers()) {
    close_reader();
    replica_.close([this] { return !has_subscribers(); });
    return std::nullopt;
  }
  open_reader_if_outdated();
  run_pass_if_due();
  const Lock lock(mutex_);
  return next_due();
}

void Poller::close_reader() {
  Lock lock(mutex_);
  const std::unique_ptr<SourceReader> reader = std::move(reader_);
  if (reader) earlier_requests_ += reader->requests();
  // The reader's destructor waits for its callback, which takes the mutex.
  lock.unlock();
}

void Poller::open_reader_if_outdated() {
  Lock lock(mutex_);
  if (!std::exchange(reader_is_outdated_, false) && reader_) return;
  const MakeReader make_reader = make_reader_;
  lock.unlock();
  close_reader();
  std::unique_ptr<SourceReader> reader = make_reader([this] {
    const Lock held(mutex_);
    schedule_scan();
  });
  lock.lock();
  reader_ = std::move(reader);
  for (Subscriber& subscriber : subscribers_) subscriber.is_new = true;
}

void Poller::run_pass_if_due() {
  Lock lock(mutex_);
  const Time began = now();
  const bool is_due = next_due() <= began || std::ranges::any_of(subscribers_, &Subscriber::is_new);
  if (!is_due || subscribers_.empty()) return;
  ScanMode mode = backoff_.is_quiet(began) ? ScanMode::QuietPoll : ScanMode::Poll;
  if (began < next_poll_) mode = ScanMode::Changes;
  std::vector<Selection> selections;
  for (Subscriber& subscriber : subscribers_) {
    if (std::exchange(subscriber.is_new, false)) mode = ScanMode::Full;
    subscriber.has_reselected = false;
    if (!contains(selections, subscriber.selection)) selections.push_back(subscriber.selection);
  }
  next_scan_ = Time::max();
  earliest_scan_ = began + kMinPassInterval;
  progressed_at_ = began;
  const std::stop_token stop = stop_.get_token();
  CHECK(reader_ != nullptr);
  SourceReader& reader = *reader_;
  lock.unlock();
  const Replica::Result result = replica_.pass(reader, mode, std::move(selections), stop);
  lock.lock();

  progressed_at_.reset();
  passed_at_ = now();
  if (result.changed) backoff_.note_change(now());
  if (mode != ScanMode::Changes) polled_at_ = now();
  const Time next_poll = polled_at_ + backoff_.interval(now());
  next_poll_ = mode == ScanMode::Changes ? std::min(next_poll_, next_poll) : next_poll;
  next_scan_ = std::min(next_scan_, result.next_scan);
  for (Subscriber& subscriber : subscribers_)
    subscriber.is_scanned =
        subscriber.is_scanned || (!subscriber.is_new && !subscriber.has_reselected && !result.searching);
  notify_subscribers(true);
}

void Poller::notify_subscribers(bool pass_has_ended) {
  for (const Subscriber& subscriber : subscribers_) subscriber.changed(pass_has_ended);
}

}  // namespace tbhub::agent
