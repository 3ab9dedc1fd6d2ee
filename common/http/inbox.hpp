#pragma once

// Private to this library.

#include <mutex>
#include <optional>

#include "common/base/time.hpp"
#include "common/http/socket.hpp"

namespace tbhub::http {

/// Brings one value from any thread to a coroutine. A sender may outlive the inbox and its event loop.
template <class Value>
class Inbox {
 public:
  explicit Inbox(const Executor& executor) : timer_(executor) { shared_->timer = &timer_; }
  Inbox(const Inbox&) = delete;
  ~Inbox() {
    const std::lock_guard lock(shared_->mutex);
    shared_->timer = nullptr;
  }

  std::function<void(Value)> sender() {
    return [shared = shared_](Value value) {
      const std::lock_guard lock(shared->mutex);
      if (shared->timer == nullptr || shared->value) return;
      shared->value = std::move(value);
      asio::post(shared->timer->get_executor(), [shared] { shared->interrupt(); });
    };
  }

  /// Makes `receive` give up when the client does. Cancel the socket's operations afterwards.
  void watch(Socket& client) {
    client.next_layer().async_wait(RawSocket::wait_read,
                                   [shared = shared_, &client](const ErrorCode& /*error*/) {
                                     if (shared->timer != nullptr && has_hung_up(client)) shared->interrupt();
                                   });
  }

  Task<std::optional<Value>> receive(Duration limit) {
    timer_.expires_after(limit);
    co_await timer_.async_wait(kAwait);
    const std::lock_guard lock(shared_->mutex);
    co_return std::move(shared_->value);
  }

 private:
  struct Shared {
    std::mutex mutex;
    Timer* timer = nullptr;
    std::optional<Value> value;

    /// On the loop's thread, which is the only one that changes `timer`.
    void interrupt() const {
      if (timer != nullptr) timer->cancel();
    }
  };

  Timer timer_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace tbhub::http
