#include "master/api/following.hpp"

#include "common/base/crypto.hpp"
#include "common/base/pause.hpp"

namespace tbhub::master::api {
namespace {

constexpr Duration kPulse = 100ms;
/// A line goes out this often in any case. It shows a client that the connection lives, and brings what
/// changes without a word to the directory, such as a board's last activity.
constexpr Duration kLongestSilence = 5s;
/// However fast things change, a follower rests this many times as long as its last answer took.
constexpr int kRestFactor = 50;

}  // namespace

/// Only one thread has it at a time: the connection's, the pulse's or a worker's.
class Followers::Stream final : public http::BodyStream, public std::enable_shared_from_this<Stream> {
 public:
  Stream(Followers& owner, Call call, http::Response (*handler)(const Call&))
      : owner_(owner), call_(std::move(call)), handler_(handler), first_(next_line()) {}

  void next(std::function<void(Piece)> deliver) override {
    if (!first_.bytes.empty()) return deliver(std::exchange(first_, {}));
    deliver_ = std::move(deliver);
    owner_.wait(weak_from_this());
  }

  [[nodiscard]] bool is_due(Time time) const {
    return time >= sent_at_ + kLongestSilence ||
           (time >= rests_until_ && version_ != call_.directory().version());
  }

  [[nodiscard]] const std::string& account() const { return account_; }

  void look_again() {
    Piece piece;
    try {
      call_.caller = call_.master.credentials.refreshed(call_.caller);
      if (!call_.caller.user) throw not_logged_in();
      if (!call_.master.load.has_unread_replies(call_.caller)) piece = next_line();
    } catch (const Error& error) {
      piece = {http::error_response(error).body, true};
    }
    piece.bytes.empty() ? owner_.wait(weak_from_this()) : std::exchange(deliver_, {})(std::move(piece));
  }

 private:
  /// Empty if there is nothing to say yet.
  Piece next_line() {
    const Time began = now();
    version_ = call_.directory().version();
    const std::string answer(trim(handler_(call_).body));
    rests_until_ = now() + std::min(kLongestSilence, kRestFactor * (now() - began));
    const bool changed = std::exchange(last_digest_, digest(answer)) != digest(answer);
    if (!changed && began < sent_at_ + kLongestSilence) return {};
    sent_at_ = now();
    return call_.master.load.hold_piece(call_.caller,
                                        {fmt::format("{{\"time\":\"{}\"{}}}\n", format_time(sent_at_),
                                                     changed ? ",\"result\":" + answer : "")});
  }

  Followers& owner_;
  Call call_;
  std::string account_ = account_of(call_.caller);
  http::Response (*handler_)(const Call&);
  std::function<void(Piece)> deliver_;
  std::string last_digest_;
  std::uint64_t version_ = 0;
  Time sent_at_;
  Time rests_until_;
  Piece first_;
};

Followers::Followers(Services& master)
    : master_(master), thread_([this](const std::stop_token& stop) { run(stop); }) {}

http::Response Followers::follow(const Call& call, http::Response (*handler)(const Call&)) {
  http::Response response = http::json_response("");
  response.slot = master_.load.take(call.caller, UserLoad::Kind::Stream);
  response.stream = std::make_shared<Stream>(*this, call, handler);
  return response;
}

void Followers::wait(std::weak_ptr<Stream> stream) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(stream));
  arrived_.notify_one();
}

void Followers::run(const std::stop_token& stop) {
  while (pause(stop, kPulse)) {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, stop, [this] { return !waiting_.empty(); });
    std::erase_if(waiting_, [this, time = now()](const std::weak_ptr<Stream>& weak) {
      const std::shared_ptr<Stream> stream = weak.lock();
      return !stream || (stream->is_due(time) &&
                         workers_.submit({stream->account()}, [stream] { stream->look_again(); }));
    });
  }
}

}  // namespace tbhub::master::api
