// WebSockets, accepted and dialled.

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include <deque>
#include <mutex>

#include "common/http/blocking.hpp"
#include "common/http/client.hpp"
#include "common/http/loop.hpp"

namespace tbhub::http {

/// Beast calls this to end a WebSocket's connection.
template <class Handler>
void async_teardown(boost::beast::role_type role, Socket& socket, Handler&& handler) {
  boost::beast::websocket::async_teardown(role, socket.next_layer(), std::forward<Handler>(handler));
}

namespace {

namespace beast = boost::beast;
namespace websocket = beast::websocket;
using WebSocket = websocket::stream<Socket, false>;

constexpr std::size_t kMaxMessageBytes = std::size_t{16} * 1024 * 1024;
constexpr std::size_t kMaxUnsentBytes = std::size_t{64} * 1024 * 1024;
constexpr Duration kSilenceLimit = 8s;
constexpr Duration kDialLimit = 3s;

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
  explicit Conversation(Socket socket) : stream(std::move(socket)), wake_(stream.get_executor()) {
    stream.set_option(websocket::stream_base::timeout{
        .handshake_timeout = kDialLimit, .idle_timeout = kSilenceLimit, .keep_alive_pings = true});
    stream.read_message_max(kMaxMessageBytes);
  }
  Conversation(const Conversation&) = delete;
  ~Conversation() { outbox_->detach(); }

  Task<> run(const ChannelEvents& events) {
    events.opened(outbox_);
    Sidecar writer(stream.get_executor(), write_all());
    const std::string reason = co_await read_all(events);
    close(stream.next_layer());
    wake_.cancel();
    co_await writer.join();
    events.closed(outbox_->reason.empty() ? reason : outbox_->reason);
  }

  WebSocket stream;

 private:
  Task<std::string> read_all(const ChannelEvents& events) {
    while (true) {
      beast::flat_buffer buffer;
      const auto [error, count] = co_await stream.async_read(buffer, kAwait);
      if (error == beast::error::timeout) co_return "no heartbeat for " + format_duration(kSilenceLimit);
      if (is_end_of_stream(error)) co_return "the peer closed the connection";
      if (error) co_return error.message();
      try {
        events.received({static_cast<const char*>(buffer.cdata().data()), count});
      } catch (const std::exception& failure) {
        co_return failure.what();
      }
    }
  }

  /// The only writer: overlapping writes would corrupt the stream.
  Task<> write_all() {
    while (stream.next_layer().next_layer().is_open()) {
      const std::optional<std::string> message = outbox_->take();
      if (message) {
        const auto [error, count] = co_await stream.async_write(asio::buffer(*message), kAwait);
        if (error) close(stream.next_layer());
      } else {
        wake_.expires_at(Timer::time_point::max());
        co_await wake_.async_wait(kAwait);
      }
    }
  }

  Timer wake_;
  std::shared_ptr<Outbox> outbox_ = std::make_shared<Outbox>(stream.next_layer(), wake_);
};

Task<> dial(Conversation& conversation, const Address& address, const Request& request,
            const ChannelEvents& events) {
  WebSocket& stream = conversation.stream;
  Timer limit(stream.get_executor(), kDialLimit);
  limit.async_wait([&stream](const ErrorCode& error) {
    if (!error) close(stream.next_layer());
  });
  const ErrorCode connect_error = co_await stream.next_layer().connect(address);
  limit.cancel();
  if (connect_error) throw unreachable(address, connect_error);

  stream.set_option(websocket::stream_base::decorator([&request](websocket::request_type& upgrade) {
    for (const Header& header : request.headers) upgrade.set(header.name, header.value);
  }));
  websocket::response_type answer;
  const std::string host = address.authority();
  const auto [error] = co_await stream.async_handshake(answer, host, request.target, kAwait);
  if (error == websocket::error::upgrade_declined) {
    throw error_of({.status = static_cast<int>(answer.result_int()), .body = answer.body()});
  }
  if (error) throw unreachable(address, error);
  co_await conversation.run(events);
}

}  // namespace

Task<> accept_channel(Socket socket, const Request& request, const ChannelEvents& events) {
  websocket::request_type upgrade(beast::http::verb::get, request.target, 11);
  for (const Header& header : request.headers) upgrade.insert(header.name, header.value);
  Conversation conversation(std::move(socket));
  const auto [error] = co_await conversation.stream.async_accept(upgrade, kAwait);
  if (!error) co_await conversation.run(events);
}

void dial_channel(const Address& address, const Request& request, const ChannelEvents& events,
                  const std::stop_token& stop) {
  asio::io_context io(1);
  Conversation conversation{Socket(io.get_executor())};
  run_blocking(io, conversation.stream.next_layer(), dial(conversation, address, request, events), {}, stop);
}

}  // namespace tbhub::http
