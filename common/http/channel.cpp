// Channels, accepted and dialled.

#include <deque>
#include <mutex>

#include "common/http/client.hpp"
#include "common/http/loop.hpp"
#include "common/http/websocket.hpp"

namespace tbhub::http {
namespace {

constexpr std::size_t kMaxMessageBytes = std::size_t{16} * 1024 * 1024;
constexpr std::size_t kMaxUnsentBytes = std::size_t{64} * 1024 * 1024;
constexpr Duration kSilenceLimit = 8s;

/// The side of a channel that other threads hold.
class Outbox final : public Channel, public std::enable_shared_from_this<Outbox> {
 public:
  Outbox(Socket& socket, Timer& wake) : socket_(&socket), wake_(&wake) {}

  void send(std::string message) override {
    std::unique_lock lock(mutex_);
    if (socket_ == nullptr) return;
    if (unsent_bytes_ > kMaxUnsentBytes) {
      lock.unlock();
      close("the peer reads too slowly");
      return;
    }
    unsent_bytes_ += message.size();
    messages_.push_back(std::move(message));
    if (messages_.size() > 1) return;
    asio::post(socket_->get_executor(), [self = shared_from_this()] {
      if (self->socket_ != nullptr) self->wake_->cancel();
    });
  }

  void close(std::string why) override {
    const std::lock_guard lock(mutex_);
    if (socket_ == nullptr) return;
    asio::post(socket_->get_executor(), [self = shared_from_this(), cause = std::move(why)] {
      if (self->reason.empty()) self->reason = cause;
      if (self->socket_ != nullptr) http::close(*self->socket_);
    });
  }

  std::optional<std::string> take() {
    const std::lock_guard lock(mutex_);
    if (messages_.empty()) return std::nullopt;
    std::string message = std::move(messages_.front());
    messages_.pop_front();
    unsent_bytes_ -= message.size();
    return message;
  }

  void detach() {
    const std::lock_guard lock(mutex_);
    socket_ = nullptr;
    messages_.clear();
  }

  /// Why the channel closed. Only its own thread uses this.
  std::string reason;

 private:
  std::mutex mutex_;
  Socket* socket_;
  Timer* wake_;
  std::deque<std::string> messages_;
  std::size_t unsent_bytes_ = 0;
};

class Conversation {
 public:
  explicit Conversation(Socket socket)
      : stream(std::move(socket), {.max_message_bytes = kMaxMessageBytes, .silence_limit = kSilenceLimit}),
        wake_(stream.socket().get_executor()) {}
  Conversation(const Conversation&) = delete;
  ~Conversation() { outbox_->detach(); }

  Task<> run(const ChannelEvents& events) {
    events.opened(outbox_);
    Sidecar writer(wake_.get_executor(), write_all());
    const std::string reason = co_await read_all(events);
    close(stream.socket());
    wake_.cancel();
    co_await writer.join();
    events.closed(outbox_->reason.empty() ? reason : outbox_->reason);
  }

  WebSocket stream;

 private:
  Task<std::string> read_all(const ChannelEvents& events) {
    while (true) {
      std::string_view message;
      const ErrorCode error = co_await stream.read(message);
      if (error == asio::error::timed_out) co_return "no heartbeat for " + format_duration(kSilenceLimit);
      if (is_end_of_stream(error)) co_return "the peer closed the connection";
      if (error) co_return error.message();
      try {
        events.received(message);
      } catch (const std::exception& failure) {
        co_return failure.what();
      }
    }
  }

  /// The only writer: overlapping writes would corrupt the stream.
  Task<> write_all() {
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

Task<> dial(Conversation& conversation, const Address& address, const Request& request,
            const ChannelEvents& events) {
  co_await conversation.stream.dial(address, request);
  co_await conversation.run(events);
}

}  // namespace

Task<> accept_channel(Socket socket, const Request& request, const ChannelEvents& events) {
  Conversation conversation(std::move(socket));
  const ErrorCode error = co_await conversation.stream.accept(request);
  if (!error) co_await conversation.run(events);
}

void dial_channel(const Address& address, const Request& request, const ChannelEvents& events,
                  const std::stop_token& stop) {
  asio::io_context io(1);
  Conversation conversation{Socket(io.get_executor())};
  std::exception_ptr failure;
  asio::co_spawn(io, dial(conversation, address, request, events), [&](const std::exception_ptr& thrown) {
    failure = thrown;
    io.stop();
  });
  const std::stop_callback on_stop(
      stop, [&] { asio::post(io, [&conversation] { close(conversation.stream.socket()); }); });
  io.run();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tbhub::http
