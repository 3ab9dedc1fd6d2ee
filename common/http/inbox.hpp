#pragma once

// Private to this library.

#include <optional>

#include "common/base/mutex.hpp"
#include "common/base/time.hpp"
#include "common/http/socket.hpp"

namespace tbhub::http {

/// Brings one value from any thread to a coroutine. A sender may outlive the inbox and its event loop.
template <class Value>
class Inbox {
 public:
  explicit Inbox(const Executor& executor) : timer_(executor), shared_(std::make_shared<Shared>(timer_)) {}
  Inbox(const Inbox&) = delete;
  ~Inbox() {
    const Lock lock(shared_->mutex);
    shared_->is_closed = true;
    shared_->timer = nullptr;
  }

  std::function<void(Value)> sender() {
    return [shared = shared_](Value value) {
      const Lock lock(shared->mutex);
      if (shared->is_closed || shared->value) return;
      shared->value = std::move(value);
      asio::post(shared->executor, [shared] { shared->interrupt(); });
    };
  }

  /// Makes `receive` give up when the client does. Cancel the socket's operations afterwards.
  void watch(Socket& client) {
    client.next_layer().async_wait(RawSocket::wait_read,
                                   [shared = shared_, &client](const ErrorCode& /*error*/) {
                                     if (shared->timer != nullptr && has_hung_up(client)) shared->interrupt();
                                   });
  }

  Coroutine<std::optional<Value>> receive(Duration limit) {
    timer_.expires_after(limit);
    co_await timer_.async_wait(kAwait);
    co_return shared_->take();
  }

 private:
  struct Shared {
    explicit Shared(Timer& own) : executor(own.get_executor()), timer(&own) {}

    Executor executor;
    /// Only the event loop's thread uses the timer.
    Timer* timer;
    Mutex mutex;
    /// After the inbox has gone, the event loop may be gone too, so nothing more is posted to it.
    bool is_closed GUARDED_BY(mutex) = false;
    std::optional<Value> value GUARDED_BY(mutex);

    std::optional<Value> take() {
      const Lock lock(mutex);
      return std::move(value);
    }

    void interrupt() const {
      if (timer != nullptr) timer->cancel();
    }
  };

  Timer timer_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace tbhub::http
