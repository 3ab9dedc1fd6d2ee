// Channels, accepted and dialled.

#include <deque>

#include "common/base/mutex.hpp"
#include "common/http/client.hpp"
#include "common/http/loop.hpp"
#include "common/http/websocket.hpp"

namespace tbhub::http {
namespace {

constexpr std::size_t kMaxMessageBytes = std::size_t{16} * 1024 * 1024;
constexpr std::size_t kMaxUnsentBytes = std::size_t{64} * 1024 * 1024;
constexpr Duration kSilenceTimeout = 8s;

/// The side of a channel that other threads hold.
class Outbox final : public Channel, public std::enable_shared_from_this<Outbox> {
 public:
  Outbox(Socket& socket, Timer& wake) : executor_(socket.get_executor()), socket_(&socket), wake_(&wake) {}

  void send(std::string message) override {
    Lock lock(mutex_);
    if (is_detached_) return;
    if (unsent_bytes_ > kMaxUnsentBytes) {
      lock.unlock();
      close("the peer reads too slowly");
      return;
    }
    unsent_bytes_ += message.size();
    messages_.push_back(std::move(message));
    if (messages_.size() > 1) return;
    asio::post(executor_, [self = shared_from_this()] {
      if (self->socket_ != nullptr) self->wake_->cancel();
    });
  }

  void close(std::string why) override {
    const Lock lock(mutex_);
    if (is_detached_) return;
    asio::post(executor_, [self = shared_from_this(), cause = std::move(why)] {
      if (self->reason.empty()) self->reason = cause;
      if (self->socket_ != nullptr) http::close(*self->socket_);
    });
  }

  std::optional<std::string> take() {
    const Lock lock(mutex_);
    if (messages_.empty()) return std::nullopt;
    std::string message = std::move(messages_.front());
    messages_.pop_front();
    unsent_bytes_ -= message.size();
    return message;
  }

  void detach() {
    const Lock lock(mutex_);
    is_detached_ = true;
    socket_ = nullptr;
    messages_.clear();
  }

  /// Why the channel closed. Only the channel's own thread uses the reason.
  std::string reason;

 private:
  Executor executor_;
  /// Only the channel's own thread uses the socket and the timer.
  Socket* socket_;
  Timer* wake_;
  Mutex mutex_;
  /// After `detach`, the event loop may be gone, so nothing more is posted to it.
  bool is_detached_ GUARDED_BY(mutex_) = false;
  std::deque<std::string> messages_ GUARDED_BY(mutex_);
  std::size_t unsent_bytes_ GUARDED_BY(mutex_) = 0;
};

class ChannelSession {
 public:
  explicit ChannelSession(Socket socket)
      : stream(std::move(socket),
               {.max_message_bytes = kMaxMessageBytes, .silence_timeout = kSilenceTimeout}),
        wake_(stream.socket().get_executor()) {}
  ChannelSession(const ChannelSession&) = delete;
  ~ChannelSession() { outbox_->detach(); }

  Coroutine<> run(const ChannelEvents& events) {
    events.opened(outbox_);
    BackgroundCoroutine writer(wake_.get_executor(), write_all());
    const std::string reason = co_await read_all(events);
    close(stream.socket());
    wake_.cancel();
    co_await writer.join();
    events.closed(outbox_->reason.empty() ? reason : outbox_->reason);
  }

  WebSocket stream;

 private:
  Coroutine<std::string> read_all(const ChannelEvents& events) {
    while (true) {
      std::string_view message;
      const ErrorCode error = co_await stream.read(message);
      if (error == asio::error::timed_out) co_return "no heartbeat for " + format_duration(kSilenceTimeout);
      if (is_end_of_stream(error)) co_return "the peer closed the connection";
      if (error) co_return error.message();
      try {
        events.received(message);
      } catch (const std::exception& failure) {
        co_return failure.what();
      }
    }
  }

  /// This coroutine is the only writer, because overlapping writes would corrupt the stream.
  Coroutine<> write_all() {
    while (stream.socket().next_layer().is_open()) {
      const std::optional<std::string> message = outbox_->take();
      if (message) {
        const ErrorCode error = co_await stream.write(*message);
        if (error) close(stream.socket());
      } else {
        wake_.expires_at(Timer::time_point::max());
        co_await wake_.async_wait(kAwait);
      }
    }
  }

  Timer wake_;
  std::shared_ptr<Outbox> outbox_ = std::make_shared<Outbox>(stream.socket(), wake_);
};

Coroutine<> dial(ChannelSession& session, const Address& address, const Request& request,
                 const ChannelEvents& events) {
  co_await session.stream.dial(address, request);
  co_await session.run(events);
}

}  // namespace

Coroutine<> accept_channel(Socket socket, const Request& request, const ChannelEvents& events) {
  ChannelSession session(std::move(socket));
  const ErrorCode error = co_await session.stream.accept(request);
  if (!error) co_await session.run(events);
}

void dial_channel(const Address& address, const Request& request, const ChannelEvents& events,
                  const std::stop_token& stop) {
  asio::io_context io(1);
  ChannelSession session{Socket(io.get_executor())};
  std::exception_ptr failure;
  asio::co_spawn(io, dial(session, address, request, events), [&](const std::exception_ptr& thrown) {
    failure = thrown;
    io.stop();
  });
  const std::stop_callback on_stop(stop,
                                   [&] { asio::post(io, [&session] { close(session.stream.socket()); }); });
  io.run();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tbhub::http
