#include "master/http/live_streams.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kCheckInterval = 100ms;
/// A line goes out at least this often. The line shows the client that the connection lives, and brings
/// changes that the directory does not announce, such as a board's last activity.
constexpr Duration kLongestSilence = 5s;
/// However fast things change, a stream pauses this many times as long as its last answer took.
constexpr int kPauseFactor = 50;

}  // namespace

/// Only one thread uses a stream at a time: the connection's, the timer's or a worker.
class LiveStreams::Stream final : public http::BodyStream, public std::enable_shared_from_this<Stream> {
 public:
  Stream(LiveStreams& owner, Call call, const Handler& handler)
      : owner_(owner), call_(std::move(call)), handler_(handler), first_(next_line()) {}

  void next(std::function<void(Piece)> deliver) override {
    if (!first_.bytes.empty()) return deliver(std::exchange(first_, {}));
    deliver_ = std::move(deliver);
    owner_.wait(weak_from_this());
  }

  [[nodiscard]] bool is_due(Time time) const {
    return time >= sent_at_ + kLongestSilence ||
           (time >= paused_until_ && version_ != call_.directory().version());
  }

  [[nodiscard]] const std::string& client() const { return client_; }

  void recheck() {
    Piece piece;
    try {
      call_.caller = call_.context.access.refreshed(call_.caller);
      if (!call_.caller.user) throw not_logged_in();
      if (!owner_.load_.has_unread_replies(call_.caller)) piece = next_line();
    } catch (const Error& error) {
      piece = {http::error_response(error).body, true};
    }
    piece.bytes.empty() ? owner_.wait(weak_from_this()) : std::exchange(deliver_, {})(std::move(piece));
  }

 private:
  /// Returns an empty piece if there is nothing to send yet.
  Piece next_line() {
    const Time began = now();
    version_ = call_.directory().version();
    const std::string answer(trim(handler_(call_).body));
    paused_until_ = now() + std::min(kLongestSilence, kPauseFactor * (now() - began));
    const bool changed = std::exchange(last_digest_, digest(answer)) != digest(answer);
    if (!changed && began < sent_at_ + kLongestSilence) return {};
    sent_at_ = now();
    const Json stamp{{"time", format_time(sent_at_)}};
    return owner_.load_.hold_piece(
        call_.caller, {changed ? open_member(stamp, "result") + answer + "}\n" : dump_json(stamp) + "\n"});
  }

  LiveStreams& owner_;
  Call call_;
  std::string client_ = client_of(call_.caller);
  const Handler& handler_;
  std::function<void(Piece)> deliver_;
  std::string last_digest_;
  std::uint64_t version_ = 0;
  Time sent_at_;
  Time paused_until_;
  Piece first_;
};

LiveStreams::LiveStreams(UserLoad& load)
    : load_(load),
      thread_(start_loop("the timer of live streams", [this](const std::stop_token& stop) { run(stop); })) {}

http::Response LiveStreams::follow(const Call& call, const Handler& handler) {
  http::Response response = http::json_response("");
  response.slot = load_.take(call.caller, UserLoad::Kind::Stream);
  response.stream = std::make_shared<Stream>(*this, call, handler);
  return response;
}

void LiveStreams::wait(std::weak_ptr<Stream> stream) {
  const Lock lock(mutex_);
  waiting_.push_back(std::move(stream));
  arrived_.notify_one();
}

void LiveStreams::run(const std::stop_token& stop) {
  while (pause(stop, kCheckInterval)) {
    Lock lock(mutex_);
    arrived_.wait(lock, stop, [this]() REQUIRES(mutex_) { return !waiting_.empty(); });
    std::erase_if(waiting_, [this, time = now()](const std::weak_ptr<Stream>& weak) {
      const std::shared_ptr<Stream> stream = weak.lock();
      return !stream ||
             (stream->is_due(time) && workers_.submit({stream->client()}, [stream] { stream->recheck(); }));
    });
  }
}

}  // namespace tbhub::master
